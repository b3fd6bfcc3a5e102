"""Finds the instruments that are attached to this host."""
