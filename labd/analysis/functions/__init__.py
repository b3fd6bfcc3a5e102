"""Shares a span's energy among the functions that a profiler saw."""
