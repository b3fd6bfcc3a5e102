"""Checks of markers, meters and counts against independent evidence."""
