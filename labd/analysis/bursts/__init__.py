"""Finds the bursts of a device that sleeps, and works out its sleep current and battery life."""
