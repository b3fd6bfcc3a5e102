from typing import Annotated

from typer import Option

from labd.cli import options


def check(
    file: options.ExperimentFile,
    connect: Annotated[bool, Option("--connect", help="Also open the device and read each instrument.")] = False,
    bench: options.Benches = None,
    set_: options.Set = None,
    with_: options.With = None,
    lab: options.Lab = None,
    as_json: options.AsJson = False,
) -> None:
    """Validate an experiment without touching hardware, and list its trials."""
    request = options.request(file, bench, set_, with_)

    from labd.api.experiments.check import check_request
    from labd.api.experiments.inputs import find_lab, on_each_bench
    from labd.cli.output import print_json, print_warnings
    from labd.report.plan import print_plan

    each = on_each_bench(request, find_lab(lab, file.parent))
    plans = [check_request(one, file.parent, lab, connect=connect) for one in each]
    print_warnings(dict.fromkeys(warning for plan in plans for warning in plan.warnings))
    if as_json:
        print_json(plans[0] if each[0] is request else plans)
    else:
        for plan in plans:
            print_plan(plan)
