"""Makes a request for a run from a file or from flags, and checks it."""
