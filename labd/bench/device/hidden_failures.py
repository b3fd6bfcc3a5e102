"""Makes a command fail where a shell hides the failure: before a `|`, and in a job that a bare `wait` waits for.

`set -o pipefail` would not do: dash lacks it, and it also fails `yes | head`, whose writer is only no longer wanted.
"""

import re
from collections.abc import Iterator

from labd.bench.device.pipelines import Pipeline, find_pipelines
from labd.model.errors import TrialError

# Each such program is a process of its own, so it tells of a failure through a file. 141 is the status after SIGPIPE.
_FUNCTIONS = """_labd_told=$(mktemp -u); \
_labd_tell() { case $1 in 0|141) ;; *) echo $1 >>"$_labd_told.$2" ;; esac; }; \
_labd_watch() { trap "_labd_tell \\$? $2" EXIT; return $1; }; \
_labd_ask() { [ -s "$_labd_told.$2" ] || return $1; \
read -r _labd_failed <"$_labd_told.$2"; rm -f "$_labd_told.$2"; [ $1 = 0 ] || return $1; \
echo "labd: a program before a | or a & gave status $_labd_failed. To allow that, write { PROGRAM || true; }" >&2; \
return $_labd_failed; }"""
_WAIT = 'wait() { command wait "$@"; _labd_ask $? jobs; }'
_SEES_TO_ITS_PIPES = re.compile(r"pipefail|PIPESTATUS")
# Watching a job changes its process number, and one that is killed has not failed.
_SEES_TO_ITS_JOBS = re.compile(r"\$\{?!|kill|\bjobs\b")

# At one place, what closes comes first, the inner before the outer; then what opens, the outer before the inner.
_Insertion = tuple[int, int, int, str]


def exposing_failures(command: str) -> tuple[list[str], str]:
    """The steps to run first, in the same shell, and the command that then takes this one's place."""
    has_pipes = "|" in command and not _SEES_TO_ITS_PIPES.search(command)
    has_jobs = "wait" in command and not _SEES_TO_ITS_JOBS.search(command)
    try:
        pipelines = find_pipelines(command) if has_pipes or has_jobs else []
    except RecursionError:
        raise TrialError("the command is nested too deeply. Move it to a script, and upload that.") from None
    insertions: list[_Insertion] = []
    for number, pipeline in enumerate(pipelines):
        if pipeline.in_background and has_jobs:
            insertions += (each for stage in pipeline.stages for each in _watching(*stage, "jobs"))
        elif len(pipeline.stages) > 1 and has_pipes and not pipeline.in_background:
            insertions += _asking_after(pipeline, str(number))
    if not insertions:
        return [], command
    pieces, at = [], 0
    for place, *_, text in sorted(insertions):
        pieces += [command[at:place], text]
        at = place
    return [_FUNCTIONS, *([_WAIT] if has_jobs else [])], "".join(pieces) + command[at:]


def _asking_after(pipeline: Pipeline, name: str) -> Iterator[_Insertion]:
    yield from _around(pipeline.stages[0][0], pipeline.stages[-1][1], "{ ", f"; _labd_ask $? {name}; }} ")
    for stage in pipeline.stages[:-1]:
        yield from _watching(*stage, name)


def _watching(start: int, end: int, name: str) -> list[_Insertion]:
    """The `&& :` hands `$?` on, which `set -e` would otherwise stop at."""
    return _around(start, end, f"( _labd_watch $? {name} && :; ", " ) ")


def _around(start: int, end: int, opening: str, closing: str) -> list[_Insertion]:
    return [(start, 1, -end, opening), (end, 0, -start, closing)]
