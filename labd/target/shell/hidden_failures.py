"""Makes a command fail where a shell hides the failure: before a `|`, and in a job that a bare `wait` waits for.

`set -o pipefail` would not do: dash lacks it, and it also fails `yes | head`, whose writer is only no longer wanted.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from labd.model.errors import TrialError
from labd.model.markers import HIDDEN_FAILURE
from labd.target.shell.pipelines import Pipeline, Stage, find_pipelines
from labd.target.shell.wire import quote

# Each such program is a process of its own, so it tells of a failure through a file, whose first line counts.
# 141 is the status after SIGPIPE. A reader that has had enough writes 0.
_FUNCTIONS = f"""_labd_told=$(mktemp -u); \
_labd_tell() {{ case $1 in 0|141) ;; *) echo $1 >>"$_labd_told.$2" ;; esac; }}; \
_labd_at_exit() {{ trap "$2" EXIT; _labd_options=$-; set +e; return $1; }}; \
_labd_resume() {{ case $_labd_options in *e*) set -e ;; esac; return $1; }}; \
_labd_watch() {{ _labd_at_exit $1 "_labd_tell \\$? $2"; }}; \
_labd_excuse() {{ _labd_at_exit $1 "echo 0 >>\\"\\$_labd_told.$2\\""; }}; \
_labd_ask() {{ [ -s "$_labd_told.$2" ] || return $1; \
read -r _labd_failed <"$_labd_told.$2"; rm -f "$_labd_told.$2"; [ $1 = 0 ] && [ $_labd_failed != 0 ] || return $1; \
echo "{HIDDEN_FAILURE} with status $_labd_failed. To allow that, write {{ PROGRAM || true; }}" >&2; \
return ${{3:-$_labd_failed}}; }}"""
_WAIT = 'wait() { command wait "$@"; _labd_ask $? jobs; }'
_SEES_TO_ITS_PIPES = re.compile(r"pipefail|PIPESTATUS")
# Watching a job changes its process number, and one that is killed has not failed.
_SEES_TO_ITS_JOBS = re.compile(r"\$\{?!|(?<![-\w${])(?:p?kill|killall|jobs)(?![-\w=])")
_MAY_FAIL = re.compile(r"\s*\|\|\s*(?:true|:)(?![^\s;&|)])")
_STOPS_READING = re.compile(r"head\b|grep\b[^'\"]* -(?:[a-zA-Z]*[qm]|-quiet|-max-count)")
_RUNS_A_VARIABLE = re.compile(r"""[^'"\n]*?\b(?:(eval)|(?:ba|da|a)?sh +-[a-z]*c) +"\$\{?(\w+)\}?"(?![^\s;&|)])""")


class _Insertion(NamedTuple):
    """They sort into their order: at one place what closes comes first, and the outer ones stay outside."""

    at: int
    opens: bool
    depth: tuple[int, int]
    text: str


def exposing_failures(command: str, variables: Mapping[str, str], prefix: str = "") -> tuple[list[str], str]:
    """The steps to run first, in the same shell once it has its variables, and the command rewritten.

    A variable that the command runs as code, as in `eval "$command"`, is watched too.
    """
    try:
        pipelines = find_pipelines(command)
    except RecursionError:
        raise TrialError("the command is nested too deeply. Move it to a script, and upload that.") from None
    has_pipes = not _SEES_TO_ITS_PIPES.search(command)
    has_jobs = "wait" in command and not _SEES_TO_ITS_JOBS.search(command)
    insertions: list[_Insertion] = []
    for number, pipeline in enumerate(pipelines):
        if pipeline.job and has_jobs:
            insertions += _trapping(pipeline.job, "watch", "jobs", 0)
        is_free = _MAY_FAIL.match(command, pipeline.stages[-1][1]) or (pipeline.job and not has_jobs)
        if has_pipes and len(pipeline.stages) > 1 and not is_free:
            insertions += _asking_after(pipeline, command, f"{prefix}{number}")
    steps = [_FUNCTIONS, *([_WAIT] if has_jobs else [])] if insertions else []
    for (at, name), its_steps in dict(_variables_as_code(command, pipelines, variables)).items():
        steps += (step for step in its_steps if step not in steps)
        insertions.append(_Insertion(at, True, (0, 0), name))
    pieces, at = [], 0
    for insertion in sorted(insertions):
        pieces += [command[at : insertion.at], insertion.text]
        at = insertion.at
    return steps, "".join(pieces) + command[at:]


def _variables_as_code(
    command: str, pipelines: list[Pipeline], variables: Mapping[str, str]
) -> Iterator[tuple[tuple[int, str], list[str]]]:
    """Where a name gets what prefix, and the steps that give that longer name the watched code."""
    for match in filter(None, (_RUNS_A_VARIABLE.match(command, *each) for own in pipelines for each in own.stages)):
        shares_the_shell, name = match.groups()
        is_changed = re.search(rf"(?<![-\w${{]){name}=|\b(?:for|read)\b[^;\n]* {name}\b", command)
        if name in variables and not is_changed:
            steps, code = exposing_failures(variables[name], {}, name)
            if steps:
                prefix = "_labd_eval_" if shares_the_shell else "_labd_sh_"
                code = code if shares_the_shell else "; ".join([*steps, code])
                # `setup` may have given it another value.
                step = (
                    f'{prefix}{name}=${name}; [ "${name}" != {quote(variables[name])} ] || {prefix}{name}={quote(code)}'
                )
                yield (match.start(2), prefix), [*(steps if shares_the_shell else ()), step]


def _asking_after(pipeline: Pipeline, command: str, name: str) -> Iterator[_Insertion]:
    """A condition keeps the status that the shell gives it, so that no other branch is taken."""
    stages = pipeline.stages
    stops = next((at for at, stage in enumerate(stages) if at and _STOPS_READING.match(command, *stage)), 0)
    files = [f"{name}.unwanted"] * stops + [name] * (len(stages) - 1 - stops)
    asks = "".join(f"; _labd_ask $? {file}{' 0' * pipeline.is_tested}" for file in dict.fromkeys(files))
    yield from _around((stages[0][0], stages[-1][1]), "{ ", f"{asks}; }} ", 1)
    for stage, file in zip(stages, files, strict=False):
        yield from _trapping(stage, "watch", file, 2)
    if stops:
        yield from _trapping(stages[stops], "excuse", files[0], 3)


def _trapping(stage: Stage, function: str, file: str, depth: int) -> list[_Insertion]:
    """The `&& :` hands `$?` on, which `set -e` would otherwise stop at.

    Only the inner subshell has `set -e`: inside an `eval`, mksh skips the EXIT trap of a subshell that is ended by it.
    """
    return _around(stage, f"( _labd_{function} $? {file} && :; ( _labd_resume $? && :; ", " ); exit ) ", depth)


def _around(stage: Stage, opening: str, closing: str, depth: int) -> list[_Insertion]:
    start, end = stage
    return [_Insertion(start, True, (-end, depth), opening), _Insertion(end, False, (-start, -depth), closing)]
