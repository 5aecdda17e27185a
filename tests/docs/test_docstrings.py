"""Every public name has an example in its docstring, and every example runs."""

import doctest
import importlib
import inspect
import pkgutil

import pytest
from matplotlib import pyplot

import sidemetric as sm
import sidemetric_plugins
from sidemetric._registry import hooks

PUBLIC = ["sidemetric", *(f"sidemetric.{name}" for name in ("numerics", "plot", "sklearn", "testing"))]
NAMES = [
    *(
        f"{module}:{name}"
        for module in [*PUBLIC, "sidemetric_plugins"]
        for name in pkgutil.resolve_name(module).__all__
    ),
    *(
        f"sidemetric:{cls.__name__}.{name}"
        for cls in (sm.Metric, sm.Adapter)
        for name, _ in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_")
    ),
]


def docstrings():
    """Each docstring with an example, whether or not its name is public."""
    for package in (sm, sidemetric_plugins):
        inside = [each.name for each in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
        for name in [package.__name__, *(name for name in inside if not name.endswith("__main__"))]:
            # Empty globals, so that an example must import all that it uses.
            found = doctest.DocTestFinder().find(importlib.import_module(name), globs={})
            yield from (docstring for docstring in found if docstring.examples)


DOCSTRINGS = {docstring.name: docstring for docstring in docstrings()}


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_has_an_example(name):
    thing = pkgutil.resolve_name(name)
    # hookimpl is pluggy's object, which cannot be given a docstring.
    where = hooks.__name__ if thing is sm.hookimpl else f"{thing.__module__}.{thing.__qualname__}"
    assert where in DOCSTRINGS, f"add an Examples section to the docstring of {where}"


@pytest.mark.parametrize("name", DOCSTRINGS)
def test_an_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    said = []
    with sm.Registry():  # what one example registers must not reach other tests
        result = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(
            DOCSTRINGS[name], out=said.append
        )
    pyplot.close("all")
    assert not result.failed, "".join(said)
