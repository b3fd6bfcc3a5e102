"""Turns samples and markers into figures, with pure functions that know no device and no database."""
