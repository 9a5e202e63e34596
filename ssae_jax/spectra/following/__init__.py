"""A stream of spectra: its background, its noise, and what stands out from both."""
