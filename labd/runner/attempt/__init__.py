"""One attempt at a trial, from setting the device up to its spans."""
