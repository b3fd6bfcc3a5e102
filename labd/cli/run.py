from labd.cli import options


def run(
    file: options.ExperimentFile,
    bench: options.Bench = None,
    set_: options.Set = None,
    with_: options.With = None,
    tag: options.Tag = None,
    lab: options.Lab = None,
    db: options.Db = None,
    url: options.Url = None,
    unit: options.Unit = None,
    as_json: options.AsJson = False,
) -> None:
    """Run an experiment and print its results."""
    request = options.request(file, bench, set_, with_)

    from labd.cli.output import finish, run_showing_progress

    finish(run_showing_progress(request, file.parent, lab, options.pairs("--tag", tag), db, url), as_json, unit)
