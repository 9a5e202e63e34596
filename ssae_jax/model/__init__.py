"""Preprocessing, the network, its training, and the model folder."""
