"""`match` beside Splink, with no hints. Usage: matching.py PEER_ENVIRONMENT [febrl] [NUMBER_OF_PEOPLE ...]

The environment is made on first use. Each tool runs in a process of its own, and is timed from a table in memory to
entity numbers. FEBRL's tables come with the package recordlinkage.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import environment, ratio, row

sys.path.append(str(Path(__file__).parents[1]))
from people import pair_scores, people

REQUIREMENTS = ["splink==5.0.0", "recordlinkage==0.16", "pyarrow"]
FEBRL = ["given_name", "surname", "date_of_birth", "address_1", "suburb", "soc_sec_id"]
FEBRL += ["street_number", "address_2", "postcode", "state"]


def febrl(python):
    folder = next(python.parents[1].glob("**/recordlinkage/datasets/febrl"))
    for names in (["1"], ["2"], ["3"], ["4a", "4b"]):
        parts = [pd.read_csv(folder / f"dataset{name}.csv", dtype=str, skipinitialspace=True) for name in names]
        table = pd.concat([own.assign(source=side) for side, own in enumerate(parts)], ignore_index=True)
        table["date_of_birth"] = table.date_of_birth.str.replace(r"(....)(..)(..)", r"\1-\2-\3", regex=True)
        truth = table.rec_id.str.split("-").str[1].astype(int).to_numpy()
        yield f"FEBRL {names[0][0]}", table[FEBRL + ["source"] * (len(names) - 1)], truth


def ours(records, out):
    import sidemetric as sm

    warnings.simplefilter("ignore", sm.SidemetricWarning)
    table, match = pd.read_parquet(records), sm.match
    tables = [own.drop(columns="source") for _, own in table.groupby("source")] if "source" in table else [table]
    started = time.perf_counter()
    np.savez(out, entities=[match(*tables).entities], seconds=time.perf_counter() - started)


def measured(command, table, truth):
    """Seconds, peak gigabytes, and the F1 and precision of its best threshold."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(records := Path(folder, "records.parquet"))
        process = subprocess.Popen([*command, records, out := Path(folder, "out.npz")])
        usage, result = os.wait4(process.pid, 0)[2], np.load(out)
        f1, precision = max((200 * p * r / (p + r), p) for p, r in (pair_scores(e, truth) for e in result["entities"]))
        return float(result["seconds"]), f"{usage.ru_maxrss / 1e6:.1f} GB", f"{f1:.1f} (precision {precision:.1%})"


if __name__ == "__main__" and sys.argv[1] == "--ours":
    ours(*sys.argv[2:])
elif __name__ == "__main__":
    python = environment(Path(sys.argv[1]), REQUIREMENTS)
    commands = [sys.executable, __file__, "--ours"], [python, Path(__file__).with_name("splink_match.py")]
    row("table", "F1", "Splink's F1", "time against Splink's", "memory", "Splink's memory")
    for name in sys.argv[2:] or ["febrl", "10000", "100000", "1000000"]:
        for title, table, truth in febrl(python) if name == "febrl" else [(f"{int(name):,}", *people(int(name)))]:
            seconds, memory, scores = zip(*(measured(command, table, truth) for command in commands), strict=True)
            row(title, *scores, ratio(*seconds), *memory)
