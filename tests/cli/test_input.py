"""Bad input gets one message with the place, the cause and the mend."""

import pytest


def test_a_misspelt_key_and_a_wrong_unit(user):
    (user.folder / "e.yaml").write_text("bench: virtual\nrun: 'true'\nrepeats: 3\ntimeout: 5 W\n")
    first, second = user.labd("run", "e.yaml", status=2).stderr.splitlines()
    assert first == 'e.yaml:3: unknown key "repeats". Did you mean "repeat"?'
    assert second.startswith("e.yaml:4: timeout:")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "absent.yaml"),
        (["run", "experiment.yaml", "--bench", "virtal"], 'has no bench "virtal". Did you mean "virtual"?'),
        (["run", "experiment.yaml", "--set", "n"], "NAME=VALUE"),
        (["run", "experiment.yaml", "--unit", "W"], "not a unit of energy"),
        (["run", "experiment.yaml", "--db", "mysql://me:hunter2@localhost/x"], "sqlite:///"),
        (["run", "experiment.yaml", "--db", "sqlite:///no/such/folder.db"], "does not exist"),
        (["run", "experiment.yaml"], "experiment.yaml:4: upload: build/program: No such file"),
        (["show", "7"], 'no run "7"'),
        (["show", "9" * 30], "no run"),
        (["delete", "latest"], "does not name a run"),
        (["init"], "exists already"),
    ],
)
def test_bad_arguments(user, arguments, message):
    user.write_lab()
    user.write_experiment(run="true", upload=["build/program"])
    error = user.labd(*arguments, status=2).stderr
    assert message in error
    assert "hunter2" not in error
    assert len(error.splitlines()) == 1


def test_an_empty_list_names_its_store_so_that_a_mistyped_one_shows(user):
    assert f"No runs yet in {user.folder / 'lbad.db'}." in user.labd("list", "--db", "sqlite:///lbad.db").stdout


def test_files_saved_on_windows_read_the_same(user):
    user.write_lab(vars={"word": "é"})
    experiment = f'bench: {user.bench}\nrun: |\n  echo "@labd start $word"\n  echo "@labd stop $word" \\\n ops=3\n'
    (user.folder / "e.yaml").write_text(experiment.replace("\n ops", "\n   ops"), "utf-8-sig", newline="\r\n")
    lab = user.folder / "lab.yaml"
    lab.write_text(lab.read_text(), "utf-8-sig", newline="\r\n")
    (span,) = user.json("run", "e.yaml")["spans"]
    assert (span["name"], span["ops"]) == ("é", 3)


def test_check_lists_trials_without_hardware_secrets_or_uploads(user):
    user.write_lab(
        {"serial": {"port": "/dev/absent", "user": "pi", "password": "${UNSET}"}},
        {"wall": {"driver": "powerspy2", "port": "/dev/absent2"}},
    )
    user.write_experiment(run="./p $n", upload=["p"], matrix={"n": [1, 2, 4]}, exclude=[{"n": 2}], repeat=5, warmup=1)
    checked = user.labd("check", "experiment.yaml")
    assert "12 trials in 2 cells" in checked.stdout
    assert "at least 12 s of idling" in checked.stdout
    assert checked.stderr.startswith("warning: experiment.yaml:4: upload:")
    assert "UNSET" in user.labd("run", "experiment.yaml", status=2).stderr


def test_with_replaces_a_key_for_one_run(user):
    user.write_lab()
    (user.folder / "e.yaml").write_text(
        f"bench: {user.bench}\nrepeat: 50\ntail: 8min\nvars: {{v: 1.10}}\nrun: echo $v >seen\n"
    )
    run = user.json("run", "e.yaml", "--with", "repeat=2", "--with", "tail=", "--set", "governor=unchanged")
    assert len(run["trials"]) == 2
    assert (user.folder / "seen").read_text() == "1.10\n"
    refusal = user.labd("check", "e.yaml", "--with", "repeats=2", status=2).stderr
    assert refusal == 'e.yaml and --with: unknown key "repeats". Did you mean "repeat"?\n'
