"""Follows a figure over many runs."""
