"""Works out how many operations each span holds."""

from collections import Counter
from collections.abc import Mapping, Sequence

from labd.analysis.record import TrialRecord
from labd.markers.pairing import Span
from labd.model.errors import TrialError
from labd.model.flags import Doubt, Flag
from labd.model.markers import Marker, parse_ops
from labd.model.units import converted


def count_ops(
    spans: Sequence[Span], wanted: float | str | None, variables: Mapping[str, str], markers: Sequence[Marker]
) -> list[tuple[float, Doubt | None]]:
    """Gives each span's count and any doubt of it. The experiment's `ops`, `wanted`, serves where markers have none."""
    if not isinstance(wanted, str) or wanted in variables:
        stated = _parsed(wanted, variables[wanted]) if isinstance(wanted, str) else wanted
        return [
            (span.ops if span.stated_ops or stated is None else stated, _unfinished(span, stated)) for span in spans
        ]
    printed = [marker for marker in markers if marker.kind == "value" and marker.name == wanted]
    own = [[marker for marker in span.values if marker.name == wanted] for span in spans]
    sizes = Counter(len(values) for span, values in zip(spans, own, strict=True) if not span.stated_ops)
    if sizes and not printed:
        raise TrialError(f'ops: "{wanted}" is neither a variable nor a value that the command printed')
    # A count that is printed before its span lands in the span before.
    is_ahead = len(spans) > 1 and printed and printed[0].time < spans[0].start
    doubt = None
    if is_ahead or sizes.keys() - {1}:
        seen = f'"{wanted}" was printed {len(printed):,} times for {sizes.total():,} spans'
        doubt = Doubt(Flag.DOUBTFUL_OPS, f"{seen}, so the last was taken as ops: print it once in or after each span.")
    return [
        (span.ops, None) if span.stated_ops else (_parsed(wanted, str((values or printed)[-1].number)), doubt)
        for span, values in zip(spans, own, strict=True)
    ]


def in_ops_unit(
    counts: Sequence[tuple[float, Doubt | None]], spans: Sequence[Span], record: TrialRecord, markers: Sequence[Marker]
) -> list[tuple[float, Doubt | None]]:
    """Turns the counts into the experiment's `ops_unit`. A value that was printed with a unit is in that one."""
    is_printed = record.ops not in record.trial.variables
    printed = [each for each in markers if is_printed and each.kind == "value" and each.name == record.ops]
    has_sizes = any(part.kind == "size" for part in record.timeline.parts)
    found = []
    for (ops, doubt), span in zip(counts, spans, strict=True):
        own = [each for each in span.values if each.name == record.ops] or printed
        unit = own[-1].unit if printed and not span.stated_ops else None
        if not (record.ops or span.stated_ops or has_sizes):
            seen = f"Nothing says how much the span did, so it is taken as 1 {record.ops_unit}"
            doubt = Doubt(Flag.DOUBTFUL_OPS, f"{seen}: give `ops`, or print `ops=N` in its stop marker.")
        try:
            found.append((converted(ops, unit or record.counted_in or "", record.ops_unit or ""), doubt))
        except ValueError as error:
            raise TrialError(f'ops: the value "{record.ops}": {error}. Print it in that unit, or in none') from None
    return found


def _unfinished(span: Span, stated: float | None) -> Doubt | None:
    if span.cut_short and (ops := sum(span.stated_ops) or stated):
        seen = f"`until` stopped the work, which may not have done all {ops:g} ops"
        return Doubt(Flag.DOUBTFUL_OPS, f"{seen}: print how many were done, and name that value in `ops`.")
    return None


def _parsed(name: str, figure: str) -> float:
    try:
        return parse_ops(figure)
    except ValueError as error:
        raise TrialError(f'ops: "{name}": {error}') from None
