"""Summaries and comparisons of repeated trials."""
