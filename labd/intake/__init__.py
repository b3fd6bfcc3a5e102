"""Checks what a user asks of a run or a bench, before the store or the measuring process gets it."""
