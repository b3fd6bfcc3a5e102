"""Finds a table's time column, and reads times as logs spell them."""
