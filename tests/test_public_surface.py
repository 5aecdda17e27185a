"""The public names, signatures and flags are a promise. `python tests/test_public_surface.py` prints today's."""

import dataclasses
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import typer

import sidemetric as sm
from sidemetric._cli.app import COMMANDS, app_for

MODULES = [
    "sidemetric",
    *(f"sidemetric.{name}" for name in ("numerics", "plot", "recipes", "sklearn", "testing")),
    "sidemetric_plugins",
]


def signature(function):
    found = inspect.signature(function)
    plain = [parameter.replace(annotation=parameter.empty) for parameter in found.parameters.values()]
    return str(found.replace(parameters=plain, return_annotation=found.empty))


def describe(path, thing):
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield path + signature(thing)
    elif not inspect.isclass(thing):
        yield path
    elif issubclass(thing, BaseException):
        yield f"{path}: {', '.join(base.__name__ for base in thing.__bases__)}"
    else:
        # Users receive these and never build them.
        made_by_core = thing in (
            sm.Adapter,
            sm.Metric,
            sm.Items,
            sm.Context,
            sm.Report,
            sm.Field,
            sm.Comparison,
            sm.Evaluation,
            sm.Matches,
        )
        yield path + ("" if made_by_core else signature(thing))
        ours = [base for base in thing.__mro__ if base.__module__.startswith("sidemetric")]
        names = {name for base in ours for name in vars(base)}
        names |= {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        names |= set(inspect.get_annotations(thing)) if thing is sm.Context else set()
        for name in sorted(name for name in names if not name.startswith(("_", "set_"))):
            yield from describe(f"{path}.{name}", getattr(thing, name, None))


def surface():
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    registry = sm.Registry()
    for name in ("clarabel", "eigen", "lbfgs", "scs"):
        yield f"solver {name}{signature(type(registry.solver(name)))}"
    for name in ("classic", "itml", "lmnn", "mmc", "nca", "auto", "nonlinear", "regularized", "weighted", "whitened"):
        yield f"formulation {name}{signature(type(sm.formulation(name)))}"
    for name in ("huber", "linear_hinge", "logistic", "softmax", "squared", "squared_hinge"):
        yield f"loss {name}{signature(type(sm.loss(name)))}"
    for name in ("category", "cyclic", "date", "number", "ordinal", "text", "vector"):
        yield f"encoder {name}{signature(type(sm.encoder(name)))}"
    for name, command in sorted(typer.main.get_command(app_for(COMMANDS)).commands.items()):
        yield from sorted(f"$ sidemetric {name} {' '.join(parameter.opts)}" for parameter in command.params)


def test_the_public_surface_is_as_released():
    assert list(surface()) == Path(__file__).with_name("public_surface.txt").read_text(encoding="utf-8").splitlines()


def test_the_interface_page_lists_every_name():
    page = (Path(__file__).parents[1] / "docs/interface.md").read_text(encoding="utf-8")
    assert [name for name in sm.__all__ if f"`{name}" not in page] == []


def test_a_users_script_passes_mypy(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        """
import numpy as np
import sidemetric as sm
from sidemetric_plugins import Distances, Pairs

@sm.register
class Neighbours(sm.Equivalence):
    name = "neighbours"
    def pairs(self, items: sm.Items) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        return [(row, row + 1) for row in range(len(items) - 1)], []

X = np.eye(5)
metric = sm.learn(X, [Pairs([(0, 1)]), Distances([(0, 2)], [3.0], weight=2), Neighbours()], solver=sm.solver("scs"))
gap: float = metric.report.gap
nearest: int = int(metric.neighbors(X, k=2).indices[0, 0])
helped: bool = sm.evaluate(X, sm.constraint("labels", "aabbb")).helped
sm.learn(X, Pairs(), n_components="two")  # type: ignore[arg-type]
sm.lern  # type: ignore[attr-defined]
"""
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", script.name], cwd=tmp_path, capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout


if __name__ == "__main__":
    print("\n".join(surface()))
