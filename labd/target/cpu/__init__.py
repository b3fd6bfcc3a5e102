"""Sets, watches and restores the configuration of the device's CPU."""
