"""Starts, follows and finds runs, in a store or at a daemon."""
