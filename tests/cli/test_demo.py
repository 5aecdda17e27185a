from pathlib import Path

import pandas as pd


def test_the_demo_shows_a_real_gain_on_unseen_items(run):
    result = run("demo --json")
    pixels, flat, learned = result.json["accuracy"].values()
    assert learned["pairs"] > max(pixels["pairs"], flat["pairs"]) + 0.15
    assert learned["neighbors"] > flat["neighbors"] + 0.05
    assert result.json["report"]["status"] == "optimal"
    assert Path(result.json["picture"]).read_bytes().startswith(b"\x89PNG")
    assert "$ sidemetric " + " ".join(result.json["command"]) in result.err
    new, known = (set(pd.read_csv(f"sidemetric-demo/{name}.csv").id) for name in ("new-digits", "digits"))
    assert not new & known
    matches = run(result.err.rpartition("Try next: sidemetric")[2]).table
    assert (matches.query_digit == matches.neighbor_digit).mean() > 0.9


def test_the_demo_overwrites_nobodys_file(run):
    result = run("demo .", digits="mine")
    assert (result.code, Path("digits.csv").read_text()) == (2, "mine")
