from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from labd.queries.benches import describe_benches
from labd.store import runs
from labd.store.database import Database

_UNITS = {"W": "power_watts", "V": "voltage_volts", "A": "current_amperes", "°C": "temperature_celsius"}
_UNITS |= {"Hz": "frequency_hertz", "": "utilisation_ratio"}


class LabCollector(Collector):
    """Gives the lab's state to Prometheus as gauges."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[Metric]:
        with self._db.reading() as tx:
            benches, totals = describe_benches(tx), runs.totals(tx)
        stored = GaugeMetricFamily("labd_runs", "Runs in the store.", labels=["bench", "status"])
        for bench_and_status, total in totals.items():
            stored.add_metric(bench_and_status, total)
        up = GaugeMetricFamily("labd_bench_up", "1 if the bench is idle or running.", labels=["bench"])
        well = GaugeMetricFamily("labd_instrument_up", "1 if its samples flow.", labels=["bench", "instrument"])
        readings = {
            unit: GaugeMetricFamily(f"labd_{name}", "The latest reading.", labels=["bench", "channel"])
            for unit, name in _UNITS.items()
        }
        for bench in benches:
            up.add_metric([bench.name], bench.state in ("idle", "running"))
            for name, health in bench.instruments.items():
                well.add_metric([bench.name, name], health.state == "ok")
            for label, reading in bench.readings.items():
                if bench.instruments[label.partition(".")[0]].state == "ok":
                    readings[reading.unit].add_metric([bench.name, label], reading.value)
        yield from (stored, up, well, *readings.values())
