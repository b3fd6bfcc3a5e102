"""What the commands and Python programs can ask of labd, on this host or through a daemon."""
