"""Moves files to and from a device."""
