"""A store that is away for long."""

import resource

from tests.rigs.user import eventually
from tests.runner.long.test_resume import carries_on, runner_of
from tests.runner.support import executions, hanging, hangs, logs


def test_a_database_that_is_away_for_half_a_minute(user):
    carries_on(user, "database", away_s=30)


def test_a_disk_that_stays_full_stops_the_run_with_its_cause_and_it_can_be_resumed(user):
    user.write_lab(recovery={"store": "5s"})
    user.write_experiment(
        matrix={"n": [1, 2, 3]},
        order="listed",
        run=f"{logs(user.folder)}; [ $count != 2 ] || {hangs(user.folder)} || :",
    )
    process = user.start("run", "experiment.yaml")
    workload = hanging(user.folder)
    eventually(lambda: user.sql("SELECT 1 FROM attempts WHERE trial = 2"))
    runner_of(process).rlimit(resource.RLIMIT_FSIZE, (0, 0))
    workload.kill()
    _, error = process.communicate()
    assert (process.returncode, "Traceback" in error) == (1, False)
    assert 'disk I/O error. Mend that, then go on with "labd resume 1"' in error
    assert [span["trial"] for span in user.json("resume", "1")["spans"]] == [1, 2, 3]
    assert executions(user.folder) == list("1223")
