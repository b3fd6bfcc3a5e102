"""Makes the pages under docs/reference from the code."""

from pathlib import Path

from docs.generate.file_keys import file_keys_page
from docs.generate.flags import flags_page
from docs.generate.json_keys import json_page
from docs.generate.log_formats import formats_page
from docs.generate.options import options_page

FOLDER = Path(__file__).parent.with_name("reference")
PAGES = {
    "flags.md": flags_page,
    "options.md": options_page,
    "file-keys.md": file_keys_page,
    "json.md": json_page,
    "log-formats.md": formats_page,
}
