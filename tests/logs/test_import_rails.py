"""An imported log's rails, which are kept as channels."""

from dataclasses import replace

import pytest
from pytest import approx

import labd
from labd.imports import importer as importing
from labd.imports.rails import MOST_RAILS
from labd.model.errors import InputError
from tests.logs.importing import Importer, dated


def tegrastats(rails=lambda second: {"VDD_IN": 9000, "VDD_GPU": 1000 + 4000 * (second >= 10), "VDD_CPU": 2000}):
    return "".join(
        f"{dated(second, '%m-%d-%Y %H:%M:%S')} RAM 5/30MB "
        + " ".join(f"{name} {now}mW/1mW" for name, now in rails(second).items())
        + "\n"
        for second in range(31)
    )


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


def loaded(importer):
    return labd.load(db=f"sqlite:///{importer.folder}/labd.db")


def names(run):
    return [channel["name"] for channel in run["channels"]]


def test_each_rail_is_a_channel_beside_the_one_meter(importer):
    run = importer.run(tegrastats())
    assert names(run) == ["log.power", "log.VDD_IN", "log.VDD_GPU", "log.VDD_CPU"]
    assert [(span["meter"], span["gross_energy_j"]) for span in run["spans"]] == [("log", approx(9 * 30))]
    assert list(loaded(importer).samples("VDD_GPU").power_w) == [1] * 10 + [5] * 21
    assert importer.json("analyze", "last")["spans"] == run["spans"]


def test_a_rail_has_its_own_figures_and_its_own_idle_power(importer):
    importer.run(tegrastats(), "--idle=0:8", windows="start,stop\n15,25\n")
    (span,) = importer.json("analyze", "last", "--meter=VDD_GPU")["spans"]
    assert (span["meter"], span["gross_energy_j"], span["net_energy_j"]) == ("VDD_GPU", approx(50), approx(40))
    with pytest.raises(InputError, match='Did you mean "VDD_GPU"'):
        importer.json("analyze", "last", "--meter=VDD_GPUS")


def test_the_idle_power_of_the_whole_is_not_taken_from_a_rail(importer):
    importer.run(tegrastats(), "--idle-power=8W")
    assert importer.json("analyze", "last", "--meter=VDD_CPU")["spans"][0]["net_energy_j"] == approx(2 * 30)
    again = importer.json("analyze", "last", "--meter=log.VDD_CPU", "--baseline=0.5W")
    assert again["spans"][0]["net_energy_j"] == approx(1.5 * 30)


def test_a_rail_that_starts_late_keeps_its_place_and_a_hole_in_it_is_flagged(importer):
    importer.run(
        tegrastats(lambda second: {"VDD_IN": 9000} | ({"VDD_GPU": 2000} if 4 <= second < 12 or second > 20 else {})),
        windows="start,stop\n5,28\n",
    )
    assert list(loaded(importer).samples("VDD_GPU").time_s) == [*range(4, 12), *range(21, 31)]
    assert "gap" in importer.json("analyze", "last", "--meter=VDD_GPU")["spans"][0]["flags"]


def test_a_lone_rail_is_not_kept_twice(importer):
    assert names(importer.run(tegrastats(lambda _: {"VDD_IN": 9000}))) == ["log.power"]


def give_rails(monkeypatch, names):
    """As a format would, to the columns of watts from the third on."""
    open_log = importing.open_log

    def with_rails(file, options):
        log = open_log(file, options)
        log.rails = {name: replace(options, power=f"{at}:W") for at, name in enumerate(names, 3)}
        return log

    monkeypatch.setattr(importing, "open_log", with_rails)


def test_a_rail_that_cannot_be_read_is_left_out(importer, monkeypatch):
    give_rails(monkeypatch, ["huge", "fan", "absent"])
    run = importer.run("time (s),power (W),a,b\n" + "".join(f"{at},9,1e300,2\n" for at in range(20)), "--power=2")
    assert (names(run), run["spans"][0]["gross_energy_j"]) == (["log.power", "log.fan"], approx(9 * 19))
    assert [each.split('"')[1] for each in run["warnings"] if "is not kept" in each] == ["huge", "absent"]


def test_only_so_many_rails_are_kept(importer):
    run = importer.run(tegrastats(lambda _: {f"VDD_{at}": 1000 for at in range(MOST_RAILS + 1)}))
    assert (len(run["channels"]), run["spans"][0]["gross_energy_j"]) == (1 + MOST_RAILS, approx((MOST_RAILS + 1) * 30))
    assert any(f"first {MOST_RAILS} of its {MOST_RAILS + 1} rails" in warning for warning in run["warnings"])


def test_a_rail_may_have_any_name(importer, monkeypatch):
    give_rails(monkeypatch, ["power", "../a/b.c [W]", "<b>$x_$\x1b"])
    table = "time (s),total (J),a,b,c\n" + "".join(f"{at},{9 * at},1,2,3\n" for at in range(20))
    kept = ["power #2", "../a/b.c [W]", "<b>$x_$\\x1b"]
    assert names(importer.run(table, "--counter=2")) == ["log.power", *(f"log.{name}" for name in kept)]
    assert [set(loaded(importer).samples(name).power_w) for name in (None, *kept)] == [{9}, {1}, {2}, {3}]
    importer.json("report", "last", "-o", "report.html")
    assert "<b>$" not in (importer.folder / "report.html").read_text()


def test_python_imports_a_log(tmp_path):
    (log := tmp_path / "jetson.log").write_text(tegrastats())
    run = labd.import_log(log, power="VDD_CPU", ops=4, tags={"build": "O2"}, db=f"sqlite:///{tmp_path}/labd.db")
    assert (run.name, run.spans.energy_per_op_j[0]) == ("jetson", approx(2 * 30 / 4))
    with pytest.raises(InputError, match="idel"):
        labd.import_log(log, idel="0:5")
