"""The command line: one file for each command, whose docstring and options are its `--help`."""
