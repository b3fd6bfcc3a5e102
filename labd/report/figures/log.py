"""The trace of another program's log, with the window that was measured."""

from matplotlib.patches import Patch

from labd.logs.energy import LogSpan
from labd.logs.log import Log
from labd.logs.outline import Outline
from labd.model.live import Buckets
from labd.model.samples import UNITS
from labd.report.figures.amperes import draw_current
from labd.report.figures.canvas import COLOURS, FLAGGED, Canvas, Style, image
from labd.report.figures.traces import SHADE, draw_buckets
from labd.report.figures.typeface import typeface
from labd.report.numbers import prefixed_unit, reading


def log_figure(log: Log, outline: Outline, span: LogSpan, idle: tuple[float, float] | None, kind: str) -> bytes:
    """With bursts, the `outline` is that of the log's last channel, which is its current if it has one."""
    quantity = "current" if span.activity else log.channel.quantity
    base, is_from_watts = UNITS[quantity], span.activity and log.current == "none"
    buckets = outline.buckets(1 / log.supply_v if is_from_watts and log.supply_v else 1)
    total, idle_level = (
        (span.gross_energy_j, span.idle_power_w) if base == "W" else (span.gross_charge_coulomb, span.idle_current_a)
    )
    unit, scale = prefixed_unit([*buckets.min, *buckets.max], base)
    with typeface(set(span.name), kind) as face:
        canvas = Canvas(face)

        def draw(own: Buckets, scale: float) -> int:
            # Always in seconds, so that --from and --to can be read off it.
            draw_buckets(canvas, 0, span.name, own, log.interval_s, 1, scale)
            return 1

        if span.activity:
            draw_current(canvas, buckets, [span.activity], draw)
        else:
            draw(buckets, scale)
        energy = "" if total is None else f": {reading(total, 'J' if base == 'W' else 'C')}"
        stretch = span.start_s, span.start_s + span.duration_s
        label = f"window{energy} {FLAGGED * bool(span.flags)}"
        _shade(canvas, stretch, {"facecolor": SHADE, "edgecolor": "0.6"}, label)
        if idle:
            stretch = idle[0], min(idle[1], buckets.time_s[-1])
            _shade(canvas, stretch, {"facecolor": "none", "edgecolor": COLOURS[1], "hatch": "////"}, "idle")
        if not span.activity:
            if idle_level is not None:
                line = canvas.axes.axhline(idle_level * scale, color="black", linewidth=0.7, linestyle=(0, (6, 2)))
                canvas.legend.append((line, f"idle {quantity}: {reading(idle_level, base)}"))
            canvas.axes.set_ylim(min(canvas.axes.get_ylim()[0], 0), max(1.05 * canvas.axes.get_ylim()[1], 0))
            canvas.label("y", f"{quantity.capitalize()} ({unit})")
        canvas.flags.update(span.flags)
        canvas.label("x", "Time from the first sample (s)")
        return image(canvas.finish([]), kind)


def _shade(canvas: Canvas, stretch: tuple[float, float], style: Style, name: str) -> None:
    """Its outline keeps a short stretch in sight."""
    canvas.axes.axvspan(*stretch, linewidth=0.4, zorder=0, **style)
    canvas.legend.append((Patch(linewidth=0.4, **style), name))
