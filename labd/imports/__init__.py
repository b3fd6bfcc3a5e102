"""Keeps another program's power log as a run."""
