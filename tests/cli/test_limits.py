"""Input past each limit. `benchmarks.limits` times the same cases."""

import pytest

MIB = 2**20
HEAD = "bench: virtual\nrun: x\n"
EXPANDED, DEEP, TRIALS = "limit of 1 MiB once aliases", "nested more than 32 deep", "limit is 100,000 trials"
TOO_DEEP = "z: " + "[" * 33 + "]" * 33 + "\n"


def numbers(count):
    return ",".join(map(str, range(count)))


def doubling(first, step):
    return f"{HEAD}a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {step.replace('@', f'*a{n}')}\n" for n in range(30)
    )


def filled(head, entry, tail):
    """Just under 1 MiB, with what passes a limit at its end."""
    count = (MIB - 1000) // len(entry.format(10**5))
    return HEAD + head + "".join(entry.format(10**5 + number) for number in range(count)) + tail


WIDE_MERGE = "a: &a {" + ", ".join(f"k{n}: v" for n in range(5000)) + "}\nb: {<<: [" + "*a, " * 100_000 + "]}\n"

# The experiment, further arguments, and the words that name the limit.
CASES = {
    "file size": (HEAD + "#" * MIB, [], "limit of 1 MiB"),
    "nesting": (HEAD + "a: " + "[" * (MIB - 100), [], DEEP),
    "nesting by aliases": (doubling("[x]", "[[@]]"), [], DEEP),
    "nesting, after 1 MiB of keys": (filled("vars:\n", "  v{}: x\n", TOO_DEEP), [], DEEP),
    "alias bomb": (doubling("[x]", "[@, @, @]"), [], EXPANDED),
    "merge-key bomb, deep": (doubling("{x: y}", "{<<: [@, @, @]}"), [], EXPANDED),
    "merge-key bomb, wide": (HEAD + WIDE_MERGE, [], EXPANDED),
    "trials by matrix": (HEAD + f"matrix: {{a: [{numbers(317)}], b: [{numbers(316)}]}}", [], TRIALS),
    "trials by a matrix of 10^30": (
        HEAD + "matrix:\n" + "".join(f" a{n}: [{numbers(10)}]\n" for n in range(30)),
        [],
        TRIALS,
    ),
    "trials by one row of 1 MiB": (filled("matrix:\n a: [", "{},", "]"), [], TRIALS),
    "trials by repeat": (HEAD + "repeat: 100001", [], "at most 100000"),
    "trials by repeat and warmup": (HEAD + "repeat: 100000\nwarmup: 1", [], TRIALS),
    "trials by --set": (HEAD, ["--set", f"a={numbers(10_000)}", "--set", f"b={numbers(11)}"], TRIALS),
    "upload size": (HEAD + "upload: large", [], "limit of 256 MiB"),
    "tags": (HEAD, [f"--tag=k{n}=v" for n in range(101)], "100 tags"),
}


def prepare(user, text):
    (user.folder / "experiment.yaml").write_text(text)
    with (user.folder / "large").open("wb") as sparse:
        sparse.truncate(256 * MIB + 1)


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_with_the_limit_named(user, case):
    text, arguments, limit = CASES[case]
    prepare(user, text)
    assert limit in user.labd("run", "experiment.yaml", *arguments, status=2).stderr
