"""What the formats of known programs share. A format states its facts, and these read the file."""
