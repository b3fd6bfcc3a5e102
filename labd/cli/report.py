from pathlib import Path
from typing import Annotated

from typer import Option

from labd.cli import options
from labd.model.errors import InputError


def report(
    runs: options.RunReferences,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .html or .pdf report, or a .svg, .pdf or .png figure."),
    ] = None,
    by: options.By = None,
    figure: Annotated[str | None, Option(metavar="NAME", help="Write this figure alone.")] = None,
    list_figures: Annotated[bool, Option("--list-figures", help="Name the figures that suit the data.")] = False,
    db: options.Db = None,
    url: options.Url = None,
    unit: options.Unit = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a report of one run or several, or one of its figures."""
    from labd.api.runs.sources import RunSources
    from labd.cli.output import WrittenReport, print_json, print_warnings
    from labd.model.text import printable

    kind = "" if list_figures else _kind(output, figure)
    stored = RunSources(db, url).all_stored(runs)

    from labd.report.publication import Publication

    publication = Publication(stored, by, unit)
    if output is None or list_figures:
        lines = [f"{chart.name}: {chart.caption}" for chart in publication.charts.values()]
    else:
        content = publication.figure(figure, kind) if figure or kind in ("svg", "png") else publication.report(kind)
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
        lines = [f"Wrote {output}" + (" (simulated)" if publication.simulated else "")]
    if as_json:
        written = None if list_figures else str(output)
        print_json(WrittenReport(file=written, simulated=publication.simulated, figures=publication.listing()))
    else:
        print(*map(printable, lines), sep="\n")
    print_warnings(publication.warnings)


def _kind(output: Path | None, figure: str | None) -> str:
    if output is None:
        raise InputError("-o: name the file to write, such as -o report.html or -o report.pdf.")
    kind = output.suffix.lower().removeprefix(".")
    if figure and kind not in ("svg", "pdf", "png"):
        raise InputError(f"{output}: a figure's file ends in .svg, .pdf or .png.")
    if kind not in ("html", "pdf", "svg", "png"):
        raise InputError(f"{output}: a report's file ends in .html or .pdf, and a figure's in .svg, .pdf or .png.")
    return kind
