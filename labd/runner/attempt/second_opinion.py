from collections import defaultdict
from collections.abc import Sequence

from labd.analysis.energy.advice import frozen
from labd.analysis.weighed_span import WeighedSpan
from labd.analysis.witnesses.agreement import has_plain_load, missed_its_load
from labd.bench.connected import ConnectedBench
from labd.model.errors import BenchError, DisputedError
from labd.model.records import PlannedTrial


class SecondOpinion:
    """Decides whether a trial whose witnesses disagree gets another attempt, or a wide interval.

    What the benchmark itself may cause is tried again once. If it comes back, it is taken to stay.
    """

    def __init__(self, bench: ConnectedBench) -> None:
        self._bench = bench
        self._of_last_attempt: set[str] = set()
        self._of_cell: dict[int, set[str]] = defaultdict(set)
        self._loaded: dict[tuple[int, str, str], tuple[float, float]] = {}
        self._noisy: set[str] = set()

    def ask(self, trial: PlannedTrial, spans: Sequence[WeighedSpan], *, is_last: bool) -> None:
        """Raises DisputedError for another attempt, and BenchError if a meter is frozen, and so lost."""
        self._check_meters(trial, spans)
        found = [each for span in spans for each in span.disagreements]
        lasting = self._of_last_attempt | self._of_cell[trial.cell]
        self._of_last_attempt = {each.cause for each in found if each.may_be_own_doing}
        if not (is_last or trial.warmup) and (new := next((each for each in found if each.cause not in lasting), None)):
            raise DisputedError(f"{new.meter}: {new.doubt.advice}" if new.meter else new.doubt.advice)
        self._of_cell[trial.cell] = self._of_last_attempt

    def _lose(self, meter: str, advice: str, reading: float | None) -> BenchError:
        """A machine's meter is named `bench.instrument`."""
        machine, _, instrument = meter.rpartition(".")
        bench = self._bench.machines.benches[machine] if machine else self._bench
        error = bench.recorders[instrument].lose_as_frozen(advice, reading)
        return BenchError(f"machine {machine}: {error}") if machine else error

    def _check_meters(self, trial: PlannedTrial, spans: Sequence[WeighedSpan]) -> None:
        for span in spans:
            for each in span.disagreements:
                if each.meter and each.cause == "frozen":
                    raise self._lose(each.meter, each.doubt.advice, each.frozen_w)
        rails = [(rail or span.result.meter or "", span, each) for span in spans for rail, each in span.rails.items()]
        for meter, span, evidence in rails:
            idle_w, earlier = evidence.idle.power_w, self._loaded.get((trial.cell, span.result.name, meter))
            if evidence.still_s and meter in self._noisy and idle_w:
                raise self._lose(meter, frozen(idle_w, evidence.still_s).advice, idle_w)
            if earlier and (doubt := missed_its_load(evidence, [earlier])):
                raise self._lose(meter, doubt.advice, None)
        for meter, span, evidence in rails:
            if evidence.is_noisy:
                self._noisy.add(meter)
            if has_plain_load(evidence) and not trial.warmup:
                self._loaded[trial.cell, span.result.name, meter] = evidence.place.duration, evidence.load_w
