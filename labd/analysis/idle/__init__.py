"""The device's idle power, from the rests around a command."""
