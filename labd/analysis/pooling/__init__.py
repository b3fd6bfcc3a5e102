"""Prices work that is shorter than a meter's sample, by dividing a known total among its kinds."""
