"""A run whose spans a user's own program opens, through `labd.record`."""
