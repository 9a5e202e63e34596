"""All that knows of wavenumbers: the front ends, the detector, unmixing, alignment and the simulator."""
