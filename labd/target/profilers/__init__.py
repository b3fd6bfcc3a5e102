"""Samples the call stacks of a device's commands."""
