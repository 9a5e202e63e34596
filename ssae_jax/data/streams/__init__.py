"""Rows as they come: from a finished log, a growing one, a pipe, or a folder that fills."""
