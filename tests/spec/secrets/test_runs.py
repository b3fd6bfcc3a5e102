"""What keeping secrets must not cost: figures, downloads, a bench's variables, and noticing that they changed."""

import gzip
import socket
import sqlite3
from contextlib import closing

import pytest

from labd.bench.locks import locked
from tests.released.test_released import FROZEN
from tests.rigs.daemon import daemon

TABLE = b"size,time\n91234,1234\n"
CHANGED = "The bench, or its entry in the lab file, changed before the run was resumed."
NUMBERS = """
echo '@labd start a'; echo '@labd value size 1234'; echo 'took 91234 us'; echo '@labd stop a ops=1234'
printf 'size,time\\n91234,1234\\n' | tee table.csv
"""


@pytest.mark.parametrize(
    ("bench", "row"),
    [
        ({"device": {"local": True, "sudo": {"password": "1234"}}}, "91234,1234"),
        ({"vars": {"door": "${PIN}"}}, "91234,***"),
    ],
    ids=["password", "variable"],
)
def test_a_short_secret_alters_no_figure_and_no_download(user, bench, row):
    user.env["PIN"] = "1234"
    user.write_lab(**bench)
    run = user.run(run=NUMBERS, values={"time": r"took (\d+)"}, download="table.csv")
    (span,) = run["spans"]
    values = {name: value["mean"] for name, value in span["values"].items()}
    assert (span["ops"], values, run["warnings"]) == (1234, {"size": 1234, "time": 91234}, [])
    assert user.sql("SELECT content FROM blobs") == [(TABLE,)]
    console = user.labd("show", "1", "--console").stdout
    assert f"@labd value size 1234\ntook 91234 us\n@labd stop a ops=1234\nsize,time\n{row}\n" in console
    assert "1234" not in user.sql("SELECT lab FROM rigs")[0][0].replace(user.bench, "")


def test_spans_that_are_named_after_two_secrets_stay_two(user):
    user.write_lab(vars={"home_psk": "one", "work_psk": "two"})
    run = user.run(run='for key in $home_psk $work_psk; do echo "@labd start $key"; echo "@labd stop $key"; done')
    assert [span["name"] for span in run["spans"]] == ["${home_psk}", "${work_psk}"]


def test_a_digit_from_the_environment_renames_no_word_and_a_changed_name_is_told(user):
    user.env["THREADS"] = "2"
    user.write_lab(vars={"threads": "${THREADS}"})
    run = user.run(run='for it in conv2 conv4 on-$threads; do echo "@labd start $it"; echo "@labd stop $it"; done')
    assert [span["name"] for span in run["spans"]] == ["conv2", "conv4", "on-${threads}"]
    assert ["public_vars" in warning for warning in run["warnings"]] == [True]


def test_a_local_workload_has_a_plain_environment_and_what_the_lab_file_passes_on(user):
    user.env |= {"CLOUD_LOGIN": "unnamed", "OMP_NUM_THREADS": "3"}
    user.write_lab(vars={"OMP_NUM_THREADS": "${OMP_NUM_THREADS}"}, public_vars=["OMP_NUM_THREADS"])
    user.run(run="env")
    lines = user.labd("show", "1", "--console").stdout.splitlines()
    assert {"OMP_NUM_THREADS=3", f"HOME={user.folder}", f"PATH={user.env['PATH']}"} <= set(lines)
    assert "CLOUD_LOGIN=unnamed" not in lines


def test_a_port_that_is_in_use_is_named_without_its_login(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = f"socket://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        user.write_lab({"serial": {"port": port}})
        with locked([port], "a test"):
            error = user.run(run="true", status=1)["error"]
    assert "is in use by a test" in error
    assert "hunter2" not in error


def test_resuming_notices_a_changed_variable_but_not_a_new_password(user):
    def resumed(password, door):
        user.env["PIN"] = door
        user.write_lab({"local": True, "sudo": {"password": password}}, vars={"door": "${PIN}"})
        return user.json("resume", "1", status=1)["warnings"]

    user.env["PIN"] = "1234"
    user.write_lab({"local": True, "sudo": {"password": "old"}}, vars={"door": "${PIN}"})
    user.run(run="false", status=1)
    assert resumed("new", "1234") == []
    assert resumed("new", "1235") == [CHANGED]
    first, second, _ = user.sql("SELECT digest FROM rigs ORDER BY since")
    assert first != second


def test_a_queued_run_has_the_variables_that_the_daemon_does_not_serve(user):
    user.env["COUNT"] = "250"
    variables = {"arch": "arm64", "flavour": "lite", "edition": "first", "count": "${COUNT}"}
    user.write_lab(vars=variables, public_vars=["flavour"])
    (user.folder / "arm64-lite").write_text('[ "$edition $count" = "first 250" ]')
    with daemon(user, "--local", f"--bench={user.bench}") as served:
        assert served.bench(user.bench)["vars"] == variables | {"edition": "***", "count": "***"}
        run = user.run(f"--url={served.url}", upload="$arch-$flavour", run="sh arm64-lite", ops="count")
        user.write_experiment(upload="$edition", run="true")
        refusal = user.labd("submit", "experiment.yaml", f"--url={served.url}", status=2).stderr
    assert run["spans"][0]["ops"] == user.json("analyze", "1")["spans"][0]["ops"] == 250
    assert 'Add "public_vars: [edition]" to the bench' in refusal


def test_an_older_store_loses_what_it_held_of_a_lab_file(user):
    lab = f"benches:\n  {user.bench}:\n    device: {{local: 'true'}}\n    vars: {{arch: arm64, wifi_psk: sunshine}}\n"
    user.store.write_bytes(gzip.decompress((FROZEN / "labd.db.gz").read_bytes()))
    with closing(sqlite3.connect(user.store)) as store, store:
        store.execute("UPDATE rigs SET lab = ? WHERE run_id = 1", [lab])
        store.execute("""INSERT INTO benches VALUES ('pi', 'host', 0, '{"wifi_psk": "sunshine"}', '{}', 0)""")
    user.labd("export", "1", "--format=db", "-o", "out")
    exported = user.folder / "out" / "run.db"
    kept = [path.read_bytes() for path in (*user.folder.glob("labd.db*"), exported) if path.is_file()]
    assert b"sunshine" not in b"".join(kept)
    ((text, digest),) = user.sql("SELECT lab, digest FROM rigs WHERE run_id = 1")
    assert "arch: arm64" in text
    assert digest.encode() not in exported.read_bytes()
