import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sidemetric._cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype=dict.fromkeys(["name", "query", "neighbor"], str))

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in an empty folder. Keywords are CSV files to write first."""
    monkeypatch.chdir(tmp_path)

    def run(line, stdin=b"", **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text, encoding="utf-8")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Result(main(line.split()), *capsys.readouterr())

    return run


@pytest.fixture
def items(run):
    """Thirty items, 000 to 029, in items.csv. Only x tells their kind."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 3)).round(4), columns=["x", "y", "z"])
    table["x"] += np.arange(30) % 3 * 8
    table.insert(0, "kind", ["cat", "dog", "eel"] * 10)
    table.insert(0, "name", [f"{row:03}" for row in range(30)])
    table.to_csv("items.csv", index=False)
    return table
