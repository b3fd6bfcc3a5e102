"""The pages under docs/reference say what the code says."""

import pytest

from docs.generate import FOLDER, PAGES
from docs.generate.docstrings import NO_WORDS


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_up_to_date(name):
    assert (FOLDER / name).read_text() == PAGES[name](), "run: make docs"


@pytest.mark.parametrize("name", PAGES)
def test_everything_on_a_generated_page_has_words(name):
    assert [line for line in PAGES[name]().splitlines() if NO_WORDS in line] == []
