def test_xtest_is_measured_through_its_own_words(guest):
    run = guest("qemu/xtest.yaml", "ssh")
    assert [span["name"] for span in run["spans"]] == [f"regression_{case}" for case in (1002, 1004, 4001, 6001)]
    values = {name: own for entry in run["summary"] for name, own in entry["values"].items()}
    assert values["subtests"]["mean"] > 100
    assert values["failed"]["mean"] == 0
    assert values["hash"]["unit"] == "us"
    assert 1 < values["hash"]["mean"] < 1e6
