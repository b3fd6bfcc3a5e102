"""One file for each log format that labd knows by its content."""
