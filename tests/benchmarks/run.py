"""Run the benchmarks, and print Markdown table rows. Run nothing else meanwhile; docs/benchmarks.md has the method."""

import argparse
from pathlib import Path

import growth
import losses
import methods
import out_of_core
import peers
import reading

PARTS = ("peers", "losses", "growth", "scale", "reading", "methods")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part; may be repeated")
    parser.add_argument("--data", type=Path, help="a folder with the public data sets as .npz files")
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="the peers' environment")
    parser.add_argument("--splits", type=int, default=3, help="the splits of each table")
    parser.add_argument("--chart", type=Path, help="save the chart here")
    given = parser.parse_args()
    jobs = {
        "peers": lambda: peers.main(given.data, given.peers, given.splits, given.chart),
        "methods": lambda: methods.main(given.data, given.peers),
        "losses": losses.main,
        "growth": lambda: growth.main(given.data),
        "scale": out_of_core.main,
        "reading": reading.main,
    }
    for part in given.only or PARTS:
        print(f"\n{part}\n", flush=True)
        jobs[part]()
