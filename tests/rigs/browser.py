"""A real Chromium, and tabs that note whatever goes wrong in them."""

from contextlib import contextmanager
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

from tests.rigs import needs
from tests.rigs.daemon import TOKEN

_QUIET = "gpu quic background-networking component-update sync"
_PATIENCE_MS = 30_000


@contextmanager
def chromium():
    program = needs.program("chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in _QUIET.split())]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


class Tab:
    """In a profile of its own. `errors` holds console errors and uncaught exceptions, `requests` every address."""

    def __init__(self, browser, url, **options):
        self.url = url
        self.errors, self.requests = [], []
        self.page = browser.new_page(**options)
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("console", self._note_error)
        self.page.on("pageerror", lambda error: self.errors.append(f"uncaught: {error.stack}"))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()

    def _note_error(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} at {message.location['url']}")

    def sign_in(self, token=TOKEN):
        self.page.goto(f"{self.url}/#token={quote(token, safe='')}")
        return self.page

    def outside_requests(self):
        return [address for address in self.requests if not address.startswith((f"{self.url}/", "data:", "blob:"))]
