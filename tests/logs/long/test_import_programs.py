import json

from pytest import approx

from tests.logs.importing import Importer
from tests.rigs.needs import outside_data


def test_each_program_gives_the_same_figures_as_in_labd_energy(tmp_path):
    importer = Importer(tmp_path)
    keys = "gross_energy_j", "duration_s", "uncertainty_j"
    found, expected = {}, {}
    for case in json.loads(outside_data("logs/expected.json").read_text()):
        if not case.get("may_refuse"):
            arguments = outside_data(f"logs/{case['file']}"), *case["args"]
            alone, run = importer.json("energy", *arguments), importer.json("import", *arguments)
            name = " ".join([case["file"], *case["args"]])
            found[name] = (
                [run["spans"][0][key] for key in keys],
                [each for each in run["warnings"] if "not kept" in each],
            )
            # The store keeps a sample in 32 bits.
            expected[name] = approx([alone[key] for key in keys], rel=1e-4, abs=1e-6 * alone["gross_energy_j"]), []
    assert found == expected
