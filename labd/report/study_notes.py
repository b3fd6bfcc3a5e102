"""What is said of a run's sittings, and of what its users added afterwards."""

from collections.abc import Iterator, Mapping

from labd.model.document import RunDocument
from labd.model.text import count
from labd.queries.sittings import move_in_words

_LONGEST_REASONS = 120


def study_notes(run: RunDocument) -> Iterator[str]:
    """Discards, and a move of the bench, are among the run's warnings."""
    for sitting in run.sittings[1:]:
        added = [f"{name}={','.join(values)}" for name, values in sitting.added.items()]
        added += [f"{count(sitting.repeat, 'repetition')} of every cell"] if sitting.repeat else []
        when = f", on {sitting.started_at[:10]}," if sitting.started_at else ""
        references = sum(trial.reference and trial.sitting == sitting.sitting for trial in run.trials)
        yield (
            f"Sitting {sitting.sitting}{when} added {' and '.join(added)}. "
            f"Its {count(references, 'reference trial')} are not counted."
        )
        if sitting.has_moved is False:
            yield move_in_words(sitting)
    for note in run.notes:
        yield f"Note of {note.at[:10]}: {note.text}"


def discards_under_a_figure(runs: Mapping[str, RunDocument]) -> list[str]:
    """A figure is copied without the tables, and has room for a line or two."""
    reasons = [trial.discarded for run in runs.values() for trial in run.trials if trial.discarded]
    why = "; ".join(dict.fromkeys(reasons))
    why = why if len(why) <= _LONGEST_REASONS else f"{why[:_LONGEST_REASONS]}…"
    return [f'{count(len(reasons), "trial")} discarded: "{why}".'] if reasons else []
