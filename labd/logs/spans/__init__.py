"""The spans that are laid over a log, from a table of windows or a saved console."""
