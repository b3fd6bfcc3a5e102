"""`labd.record`: the side of a user's own program."""
