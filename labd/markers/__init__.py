"""From a console's bytes to lines, markers and spans, for live and imported consoles alike."""
