"""What the file of matches holds: the tables, what was learned, and the entities."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np

from sidemetric._tasks.archive import read_archive, write_archive
from sidemetric._tasks.match.layout import Layout
from sidemetric._tasks.match.records import Role
from sidemetric._tasks.match.report import MatchReport
from sidemetric._tasks.match.resolve import Result
from sidemetric._tasks.match.scored import Scored
from sidemetric._tasks.match.scoring import Chance, Scorer
from sidemetric._tasks.match.stack import Stack
from sidemetric._tasks.match.weights import Weights

FORMAT = 1


def write_matches(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the file, atomically."""
    layout = vars(result.layout) | {
        "roles": list(map(asdict, result.layout.roles)),
        "metrics": [*result.layout.metrics],
    }
    about = {
        "sides": result.stack.sides,
        "layout": layout,
        "scorer": asdict(result.scorer),
        "report": asdict(result.report),
    }
    parts: dict[str, Any] = {"about": about, "entities": result.entities, "bridges": result.bridges}
    parts |= {f"table{number}": table for number, table in enumerate(result.stack.tables)}
    parts |= {f"metric{number}": metric for number, metric in enumerate(result.layout.metrics.values())}
    write_archive(path, "matches", FORMAT, parts | vars(result.scored))


def read_matches(path: str | os.PathLike[str]) -> Result:
    """What `write_matches` wrote."""
    with read_archive(path, "matches", FORMAT) as parts:
        sides, layout, scorer, report = (parts["about"][name] for name in ("sides", "layout", "scorer", "report"))
        stack = Stack(tuple(parts[f"table{number}"] for number in range(len(sides))), tuple(sides))
        if len(parts["entities"]) != len(stack):
            raise ValueError("its entities do not match its records")
        layout["roles"] = [Role(**each) for each in layout["roles"]]
        layout["metrics"] = {name: parts[f"metric{number}"] for number, name in enumerate(layout["metrics"])}
        scorer["chance"] = Chance(**_with_arrays(scorer["chance"]))
        scorer["weights"] = scorer["weights"] and Weights(**_with_arrays(scorer["weights"]))
        scored = Scored(parts["pairs"], parts["chances"], parts["levels"], parts["said"])
        learned = Layout(**layout), Scorer(**_with_arrays(scorer))
        return Result(stack, *learned, parts["entities"], scored, MatchReport(**report), parts["bridges"])


def _with_arrays(values: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(value) if isinstance(value, list) else value for name, value in values.items()}
