"""Real OP-TEE in QEMU. `make test-optee` builds the guest and runs these tests."""

import pytest

from tests.rigs import needs

EXPERIMENTS = needs.ROOT / "experiments"
LAB = EXPERIMENTS / "qemu" / "lab.yaml"


@pytest.fixture
def guest(user):
    """Runs an experiment once in a guest of its own, and gives the run's JSON document.

    guest("trustzone/memory.yaml", "ssh", size=4096) sets `size`. The file is under experiments/, or absolute.
    Any further positional arguments go to `labd run`.
    """
    needs.program("qemu-system-aarch64")
    if not (needs.ROOT / "build" / "optee" / "initrd.cpio").exists():
        needs.missing("the guest that `make optee-image` builds")

    def run(experiment, link, *arguments, status=0, **settings):
        sets = [f"--set={name}={value}" for name, value in settings.items()]
        # A bench is locked host-wide by its name, and tests run side by side.
        lab = LAB.read_text().replace(f"optee-{link}:", f"{user.bench}:").replace("../..", str(needs.ROOT))
        (user.folder / "lab.yaml").write_text(lab)
        bench = ["--lab", "lab.yaml", "--bench", user.bench]
        once = ["--with", "repeat=1", "--with", "warmup=0"]
        return user.json("run", EXPERIMENTS / experiment, *bench, *once, *sets, *arguments, status=status)

    return run
