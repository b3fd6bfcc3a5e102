"""Works out how many operations each span holds."""

from collections import Counter
from collections.abc import Mapping, Sequence

from labd.markers.pairing import Span
from labd.model.errors import TrialError
from labd.model.flags import Doubt, Flag
from labd.model.markers import Marker, parse_ops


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
