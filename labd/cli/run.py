from labd.cli import options
from labd.cli.ci_files import CiFiles


def run(
    file: options.ExperimentFile,
    bench: options.Benches = None,
    set_: options.Set = None,
    with_: options.With = None,
    tag: options.Tag = None,
    budget: options.Budget = None,
    lab: options.Lab = None,
    db: options.Db = None,
    url: options.Url = None,
    unit: options.Unit = None,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    """Run an experiment and print its results."""
    with CiFiles("run", junit, markdown) as files:
        request = options.request(file, bench, set_, with_)

        from labd.cli.output import finish, runs_showing_progress, with_budgets
        from labd.spec.budgets import typed_budgets

        budgets = typed_budgets(budget)
        results = runs_showing_progress(request, file.parent, lab, options.pairs("--tag", tag), db, url)
        judged = [with_budgets(result, budgets) for result in results]
        if request.benches:
            from labd.cli.several_runs import finish_all

            finish_all(judged, as_json, unit, files)
        finish(judged[0], as_json, unit, files)
