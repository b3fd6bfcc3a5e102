"""The plug-in for pytest. Every project that has labd installed loads it, so the rest is imported only for a bench."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from labd.api.program.recording import RecordedBench

FIXTURE, MARKER, SESSION = "labd_bench", "labd_budget", "labd-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("labd", "energy tests").addoption
    add("--labd-bench", metavar="NAME", help="The bench to measure on. Without it, energy tests are skipped.")
    add("--labd-lab", metavar="FILE", help="The lab file. Default: LABD_LAB, or lab.yaml here or in the rootdir.")
    add("--labd-db", metavar="URL", help="The store. Default: LABD_DB, or labd's own.")
    add("--labd-url", metavar="URL", help="The daemon that serves the bench. Default: LABD_URL.")
    add("--labd-name", metavar="NAME", help="The run's name, which labd history takes. Default: the rootdir's.")
    add("--labd-tag", metavar="KEY=VALUE", action="append", default=[], help="A tag for the run. May be repeated.")
    add("--labd-baseline", metavar="IDLE", default="auto", help="Each test's baseline: auto, 2s, 12mW, 5uA or none.")


def pytest_configure(config: pytest.Config) -> None:
    described = 'bounds on the mean of the test\'s spans, such as net_energy_j="20 mJ". It may name one with span=.'
    config.addinivalue_line("markers", f"{MARKER}(**figures): {described}")
    if config.getoption("labd_bench") is not None:
        from labd.pytest_plugin.session import EnergySession

        config.pluginmanager.register(EnergySession(config), SESSION)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Last, since a project's own hook may add the marker."""
    for item in items:
        if isinstance(item, pytest.Function):
            _give_bench_or_skip(item)


def _give_bench_or_skip(item: pytest.Function) -> None:
    if item.get_closest_marker(MARKER) and FIXTURE not in item.fixturenames:
        item.fixturenames = [*item.fixturenames, FIXTURE]
    # Here, since its other fixtures may need a board.
    if FIXTURE in item.fixturenames and not item.config.pluginmanager.has_plugin(SESSION):
        item.add_marker(pytest.mark.skip(reason=_why_skipped(item)))


def _why_skipped(node: pytest.Item | pytest.Collector) -> str:
    return f"{node.name} measures energy, and no bench is named. Give --labd-bench NAME."


@pytest.fixture(scope="session")
def labd_bench(request: pytest.FixtureRequest) -> Iterator["RecordedBench"]:
    """The bench of --labd-bench, as labd.record gives it. Each span has its test's id as the parameter `test`."""
    if not (session := request.config.pluginmanager.get_plugin(SESSION)):
        pytest.skip("it measures energy, and no bench is named. Give --labd-bench NAME.")
    yield from session.recording()
