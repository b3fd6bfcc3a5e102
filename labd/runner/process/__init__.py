"""The life of the measuring process, for one run or for a daemon's queue."""
