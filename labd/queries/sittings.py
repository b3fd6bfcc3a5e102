"""What a run's document says of its sittings and its discarded trials."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from labd.model.clock import SECOND
from labd.model.document import RunDocument, TrialResult
from labd.model.figures import FIGURES
from labd.model.grouping import grouped
from labd.model.records import UNFINISHED, Attempt, Event, Extension, PlannedTrial, RunRecord
from labd.model.sittings import HARMLESS_MOVE, Move, Sitting
from labd.model.text import cell_name, count


def describe_sittings(
    extensions: Sequence[Extension],
    planned: Sequence[PlannedTrial],
    attempts: Mapping[int, list[Attempt]],
    moves: Mapping[int, list[Move]],
    timestamp: Callable[[int | None], str | None],
) -> Iterator[Sitting]:
    by_sitting = grouped(planned, lambda trial: trial.sitting)
    for extension in (Extension(1, {}, 0), *extensions):
        trials, own = by_sitting[extension.sitting], moves.get(extension.sitting, [])
        # A later sitting repeats the warm-ups of an earlier one.
        made = [each for trial in trials for each in attempts[trial.number][: 1 if trial.warmup else None]]
        yield Sitting(
            **vars(extension),
            started_at=timestamp(min((each.started_at for each in made), default=None)),
            ended_at=timestamp(max((each.ended_at for each in made if each.ended_at), default=None)),
            reference=next((trial.params for trial in trials if trial.reference), None),
            moves=own,
            has_moved=any(abs(each.change) - each.ci95 > HARMLESS_MOVE for each in own) if own else None,
        )


def seconds_running(run: RunRecord, attempts: Iterable[Attempt], happened: Iterable[Event]) -> float | None:
    """Each resume or extension begins a new stretch, and what lies between two stretches does not count."""
    if run.started_at is None or run.ended_at is None:
        return None
    resumes = sorted(event.time for event in happened if event.kind == "resume")
    times = [run.started_at, run.ended_at]
    times += [time for each in attempts for time in (each.started_at, each.ended_at) if time]
    stretches = grouped(times, lambda time: bisect(resumes, time)).values()
    return sum(max(each) - min(each) for each in stretches) / SECOND


def move_in_words(sitting: Sitting) -> str:
    cell = f"the reference cell {cell_name(sitting.reference or {})}".strip()
    if sitting.has_moved is None:
        return (
            f"Whether the bench moved before sitting {sitting.sitting} is not known, since {cell} has no clear figure "
            "in both sittings. The intervals do not allow for a move."
        )
    changes = " and ".join(map(_change_in_words, sitting.moves))
    if not sitting.has_moved:
        return f"Sitting {sitting.sitting} shows no clear move of the bench: in {cell}, {changes}."
    return (
        f"The bench moved between sittings 1 and {sitting.sitting}: in {cell}, {changes}. "
        'The intervals allow for that. "labd rerun" measures all cells in one sitting.'
    )


def withdrawal_advice(run: RunDocument) -> str:
    """A sentence to follow the advice to resume, where the run was done before its last sitting."""
    if len(run.sittings) < 2 or run.status not in UNFINISHED:
        return ""
    return f' "labd extend {run.id} --undo" withdraws sitting {len(run.sittings)} instead.'


def discards_in_words(trials: Sequence[TrialResult]) -> list[str]:
    """One sentence, or none if no trial is discarded."""
    if not (discarded := [trial for trial in trials if trial.discarded]):
        return []
    reasons = "; ".join(
        f'trial{"s" * (len(own) > 1)} {", ".join(str(trial.trial) for trial in own)}, "{reason}"'
        for reason, own in grouped(discarded, lambda trial: trial.discarded).items()
    )
    return [f"{count(len(discarded), 'trial')} discarded, and not counted: {reasons}."]


def _change_in_words(move: Move) -> str:
    places = 1 if move.ci95 >= 0.001 else 3
    return (
        f"the {FIGURES[move.figure].words} changed by {100 * move.change:+.{places}f} ± {100 * move.ci95:.{places}f} %"
    )
