"""Reads any other table, by its header and its values."""
