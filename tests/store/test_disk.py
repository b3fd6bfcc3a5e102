"""What the commands do to a store's file and its disk."""

import gzip
import os
import shlex
import sqlite3
import subprocess
from contextlib import closing, suppress

import psycopg
import pytest

from labd.model.records import NOWHERE, AttemptKey, ExperimentSource, NewRun, PlannedTrial, UploadedFile
from labd.store import console, runs
from labd.store.database import Database, StoreError
from tests.rigs.needs import ROOT, missing, program
from tests.rigs.user import LABD

MB = 10**6


def add_run(db, megabytes):
    trial = PlannedTrial(1, 0, {}, {}, [], 1, False)
    upload = UploadedFile("program", os.urandom(megabytes * MB // 4), True)
    with db.writing() as tx:
        run_id = runs.create(
            tx, NewRun("big", "pi", False, 7, {}, ExperimentSource("e", "", {}), [trial], [upload]), NOWHERE
        )
        runs.start(tx, run_id)
        runs.end(tx, run_id, "done", None)
    for _ in range(megabytes * 3):
        with db.writing() as tx:
            for _ in range(25):
                console.add(tx, AttemptKey(run_id, 1, 1), 5, "ssh", os.urandom(10_000))
    return run_id


def size_of(store):
    return sum(path.stat().st_size for path in store.parent.glob(f"{store.name}*") if path.is_file())


@pytest.mark.parametrize("store", ["named", "default"])
def test_reading_creates_nothing(user, store):
    if store == "default":
        del user.env["LABD_DB"]
    assert user.json("list") == []
    assert 'no run "1"' in user.labd("delete", "1", status=2).stderr
    assert list(user.folder.iterdir()) == []


def test_reading_creates_no_tables_in_postgresql_and_anothers_database_is_refused(user, postgresql_server):
    user.env["LABD_DB"] = address = postgresql_server.new_database()
    assert user.json("list") == []
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute("CREATE TABLE invoices (id int)")
        assert "another program's database" in user.labd("serve", "--port=0", status=2).stderr
        assert connection.execute("SELECT relname FROM pg_stat_user_tables").fetchall() == [("invoices",)]


def test_another_programs_file_is_refused_untouched(user):
    with closing(sqlite3.connect(user.store)) as connection:
        connection.execute("CREATE TABLE bookmarks (url)")
    before = user.store.read_bytes()
    for command in ["list"], ["measure", "--bench=virtual", "true"]:
        assert 'database, with tables such as "bookmarks"' in user.labd(*command, status=2).stderr
    assert (user.store.read_bytes(), list(user.folder.glob("labd.db-*"))) == (before, [])


@pytest.mark.parametrize("made_by", ["this labd", "the released labd"])
def test_deleting_gives_the_space_back(user, made_by):
    if made_by == "the released labd":
        user.store.write_bytes(gzip.decompress((ROOT / "tests/released/6c9402e/labd.db.gz").read_bytes()))
    with closing(Database(user.env["LABD_DB"])) as db:
        first, second = add_run(db, 8), add_run(db, 1)
    before, others = size_of(user.store), user.sql(f"SELECT * FROM console WHERE run_id != {first}")
    user.labd("delete", first)
    assert size_of(user.store) < before - 7.9 * MB
    assert user.sql("SELECT * FROM console") == others
    assert (user.sql("SELECT max(id) FROM runs"), user.sql("PRAGMA integrity_check")) == ([(second,)], [("ok",)])


def fill_the_disk(address):
    """With labd's own runs, and to the last block."""
    with closing(Database(address)) as db, suppress(StoreError):
        while True:
            add_run(db, 12)
    with suppress(OSError), open(f"{db}.filler", "wb", buffering=0) as file:  # noqa: PTH123
        while True:
            file.write(bytes(1024))


def test_deleting_works_on_a_full_disk(user):
    alone = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*alone, "true"]).returncode:
        missing("the right to mount a file system in a namespace")
    (user.folder / "disk").mkdir()
    address = f"sqlite:///{user.folder}/disk/labd.db"
    fill = f"from {__name__} import fill_the_disk; fill_the_disk('{address}')"
    script = f"""set -e
        mount -t tmpfs -o size=64m tmpfs disk
        {os.path.dirname(LABD)}/python -c {shlex.quote(fill)}
        df -B1 --output=avail disk | tail -1
        {LABD} list | grep -c big
        {LABD} delete 1 >&2
        du -sbc disk/labd.db* | tail -1 | cut -f1
        {LABD} list | grep -c big"""  # noqa: PTH120
    env = user.env | {"LABD_DB": address, "PYTHONPATH": str(ROOT)}
    result = subprocess.run([*alone, "sh", "-c", script], cwd=user.folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    free_before, runs_before, used, runs_after = map(int, result.stdout.split())
    print(result.stdout)
    assert (free_before, runs_after) == (0, runs_before - 1)
    assert used < 64 * 2**20 - 11.9 * MB


def test_a_store_on_a_network_file_system_is_refused_and_the_advice_works(user, tmp_path_factory):
    """labd is shown a table of mounts in which the home folder is on NFS."""
    elsewhere = tmp_path_factory.mktemp("local")
    (elsewhere / "self").mkdir()
    (elsewhere / "self/mounts").write_text(
        f"/dev/sda1 / ext4 rw 0 0\nauto.home {user.folder} autofs rw 0 0\nfiler:/home {user.folder} nfs4 rw 0 0\n"
    )
    (elsewhere / "sitecustomize.py").write_text(f"import psutil; psutil.PROCFS_PATH = '{elsewhere}'")
    user.env["PYTHONPATH"] = str(elsewhere)
    del user.env["LABD_DB"]
    assert "network file system (nfs4)" in user.labd("serve", "--port=0", status=2).stderr
    assert not list(user.folder.rglob("labd.db*"))
    assert user.json("list", f"--db=sqlite:///{elsewhere}/labd.db") == []
