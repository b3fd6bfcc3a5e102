import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Option

from labd.cli import options
from labd.host.hints import not_on_windows
from labd.model.errors import InputError

if TYPE_CHECKING:
    from labd.service.context import ServiceContext
    from labd.service.tokens import Tokens


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, Option("--port", metavar="PORT", min=0, max=65535, help="The port to listen on. 0 takes any free one.")
    ] = 8765,
    bench: Annotated[
        list[str] | None, Option(metavar="NAME", help="Serve this bench, not all of them. May repeat.")
    ] = None,
    local: Annotated[
        bool,
        Option(
            "--local", help="Also serve local benches and the virtual one. Each gives its users a shell on this host."
        ),
    ] = False,
    demo: Annotated[bool, Option("--demo", help="Queue an example on the virtual bench, and open a browser.")] = False,
    lab: options.Lab = None,
    db: options.Db = None,
) -> None:
    """Serve the benches: a queue, a REST API and the dashboard."""
    import asyncio

    from labd.api.experiments.inputs import find_lab
    from labd.service import daemon
    from labd.service.served_benches import take_benches
    from labd.service.tokens import daemon_tokens
    from labd.store.database import Database

    if demo and sys.platform == "win32":
        raise InputError(not_on_windows("--demo: the simulated bench"))
    tokens, store, listener = daemon_tokens(), Database(db), daemon.listen(host, port)
    jobs, left_out = take_benches(store, find_lab(lab, Path()), bench or [], local)
    shown_host = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}.get(host, host)
    url = f"http://{f'[{shown_host}]' if ':' in shown_host else shown_host}:{listener.getsockname()[1]}"

    def announce(context: "ServiceContext") -> None:
        print(f"Serving {', '.join(job.bench for job in jobs) or 'no bench of its own'} at {url}")
        if left_out:
            print(f"Left out, as each is a shell on this host: {', '.join(left_out)}. --local serves them.")
        _print_access(url, tokens)
        if demo:
            _start_demo(context, _link(url, tokens.full))

    asyncio.run(daemon.serve(store, listener, jobs, tokens, announce))


def _print_access(url: str, tokens: "Tokens") -> None:
    from labd.service.tokens import token_file

    # Anything but a terminal may be a log.
    if sys.stdout.isatty():
        print(f"Dashboard:    {_link(url, tokens.full)}\nWall display: {_link(url, tokens.read_only)}")
    else:
        print(f"Sign in with LABD_TOKEN, or if that is not set, with the token in {token_file()}")
    sys.stdout.flush()


def _link(url: str, token: str) -> str:
    """A browser sends what follows the # to no one."""
    return f"{url}/#token={quote(token, safe='')}"


def _start_demo(context: "ServiceContext", link: str) -> None:
    import threading
    import webbrowser
    from importlib.resources import files

    from labd.service.submission import Submission, submit

    starter = (files("labd.experiments") / "starter/experiment.yaml").read_text("utf-8")
    submit(context, Submission(experiment=starter), None)
    threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
