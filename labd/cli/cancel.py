from labd.cli import options


def cancel(run: options.RunReference, url: options.Url = None, as_json: options.AsJson = False) -> None:
    """Cancel a queued or running run at a daemon. Its finished trials are kept."""
    from labd.api.runs.remote import RemoteRuns
    from labd.cli.output import print_json

    found = RemoteRuns(url).cancel(run)
    if as_json:
        print_json(found)
    else:
        print(f"Run {found.id} is {'being stopped' if found.status == 'running' else found.status}.")
