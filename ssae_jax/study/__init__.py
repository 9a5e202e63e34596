"""Scores, the search, and the comparison of models."""
