import sys

from pytest import approx

# The board draws 2 W, and 6 W while the file `busy` is there. The second numbers are running averages.
TEGRASTATS = """
import os, time
while True:
    gpu = 4500 if os.path.exists({busy!r}) else 500
    print(f"RAM 51/305MB CPU [25%@1728] cpu@48.5C VDD_GPU_SOC {{gpu}}mW/9mW VDD_CPU_CV 1500mW/9mW", flush=True)
    time.sleep(0.1)
"""


def test_a_run_measures_a_known_load_from_tegrastats(user):
    busy, script = user.folder / "busy", user.folder / "tegrastats.py"
    script.write_text(TEGRASTATS.format(busy=str(busy)))
    board = {"driver": "command", "run": f"{sys.executable} {script}", "format": "tegrastats", "interval": "100ms"}
    user.write_lab(instruments={"board": board, "cpu_rail": board | {"power": "VDD_CPU_CV"}}, meter="board")
    work = "echo @labd start work; sleep 2; echo @labd stop work"
    run = user.run(run=f"touch {busy}; sleep 1; {work}; sleep 1; rm {busy}", baseline="none", repeat=1)
    watts = {span["meter"]: span["gross_energy_j"] / span["duration_s"] for span in run["spans"]}
    assert watts == approx({"board": 6, "cpu_rail": 1.5}, rel=0.01)
    assert run["instruments"]["board"]["rails"] == "VDD_GPU_SOC + VDD_CPU_CV"
    assert {channel["kind"] for channel in run["channels"]} == {"instant"}
