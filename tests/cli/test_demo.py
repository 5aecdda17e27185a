from pathlib import Path

import pandas as pd


def test_the_demo_shows_a_real_gain_on_unseen_items(run):
    result = run("demo --json")
    numbers, start, learned = result.json["accuracy"].values()
    assert learned["pairs"] > max(numbers["pairs"], start["pairs"]) + 0.1
    assert learned["neighbors"] > start["neighbors"] + 0.1 > numbers["neighbors"] + 0.2
    assert result.json["report"]["status"] == "optimal"
    assert Path(result.json["picture"]).read_bytes().startswith(b"\x89PNG")
    assert "$ sidemetric " + " ".join(result.json["command"]) in result.err
    new, known = (set(pd.read_csv(f"sidemetric-demo/{name}.csv").id) for name in ("new-homes", "homes"))
    assert not new & known
    matches = run(result.err.rpartition("Try next: sidemetric")[2]).table
    assert (matches.query_band == matches.neighbor_band).mean() > 0.75


def test_the_demo_overwrites_nobodys_file(run):
    result = run("demo .", homes="mine")
    assert (result.code, Path("homes.csv").read_text()) == (2, "mine")
