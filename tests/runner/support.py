import json

import psutil

from tests.rigs.user import eventually


def executions(folder):
    """Of a command that begins with `logs`."""
    log = folder / "executions"
    return log.read_text().split() if log.exists() else []


def logs(folder):
    return f"echo $n >> {folder}/executions; count=$(wc -l < {folder}/executions)"


def hangs(folder):
    """Shell for a workload that says who it is and waits, in a child that will not be hung up on."""
    return f"sh -c 'trap \"\" HUP; echo $$ > {folder}/pid; exec sleep 300'"


def hanging(folder):
    pid = folder / "pid"
    process = psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text(), 120)))
    pid.unlink()
    return process


def finished(process, status=0):
    out, err = process.communicate()
    assert ("Traceback" in err, process.returncode) == (False, status), err
    return json.loads(out)


def kinds(run):
    return [event["kind"] for event in run["events"]]
