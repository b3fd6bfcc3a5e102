"""The ADB link against a real adbd, on mksh and toybox."""

import pytest

from tests.target.test_commands import (  # noqa: F401
    test_a_failing_command_never_harms_the_shell,
    test_a_timeout_ends_every_child_but_spares_setup,
    test_any_output_is_delivered_whole,
    test_cancelling_ends_every_child,
    test_exports_pass_from_setup_to_run_only,
    test_nothing_is_left_after_closing,
    test_unflushed_lines_arrive_while_the_command_runs,
    test_uploads,
    test_values_arrive_as_typed,
)


@pytest.fixture
def board(link, connect):
    return connect(**link("adb"))
