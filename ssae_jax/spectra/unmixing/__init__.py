"""The physical decoder, and the fit that finds any number of gases in a spectrum with it."""
