"""What a meter's own samples show about its timing and its limits."""
