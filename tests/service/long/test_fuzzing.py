import os

import pytest

from tests.service.support import fuzz

EXAMPLES = f"--max-examples={os.environ.get('LABD_FUZZ_EXAMPLES', 30)}"
IMPORTS = "/api/imports"


@pytest.mark.timeout(3600)
def test_every_phase_of_schemathesis_on_each_database(user, address):
    fuzz(user, address, "--seed=2", EXAMPLES, f"--exclude-path={IMPORTS}")


@pytest.mark.timeout(3600)
def test_generated_imports_on_each_database(user, address):
    """Each starts a process, so the phase that tries every option in turn would take 5 minutes."""
    fuzz(user, address, "--seed=2", EXAMPLES, f"--include-path={IMPORTS}", "--phases=examples,fuzzing")
