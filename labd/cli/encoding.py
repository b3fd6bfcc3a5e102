"""Makes every command read and write UTF-8, as labd's files are, whatever the locale."""

import codecs
import os
import sys


def restart_unless_utf8() -> None:
    """Python chooses the encoding of arguments, file names and output as it starts, and only then."""
    encodings = sys.getfilesystemencoding(), getattr(sys.stdout, "encoding", None) or "utf-8"
    if any(codecs.lookup(encoding).name != "utf-8" for encoding in encodings):
        os.environ.pop("PYTHONIOENCODING", None)
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "labd", *sys.argv[1:]])
