"""Keeping a model right while its sensors age: calibration, label suggestions and the drift warning."""
