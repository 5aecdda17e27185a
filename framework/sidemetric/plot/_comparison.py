"""Solvers side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidemetric._support.errors import InputError
from sidemetric._support.kinds import kind_of
from sidemetric._tasks.comparison import Comparison
from sidemetric.plot._canvas import BLUE, INK, PLAIN, RED, panels, short

# A smaller gap is rounding error, and a logarithmic axis has no place for 0.
_LEAST_GAP = 1e-16


def size(count: int) -> tuple[float, float]:
    return 9, 1.5 + 0.35 * count


def comparison(result: Comparison, *, axes: Any = None) -> NDArray[Any]:
    """Draw each solver's time beside its verified distance from the optimum.

    Parameters
    ----------
    result : Comparison
        What `compare` returned.
    axes : two matplotlib Axes, optional

    Returns
    -------
    (2,) array of Axes

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric import plot
    >>> from sidemetric_plugins import Labels
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> times, gaps = plot.comparison(sm.compare(X, Labels(X[:, 0] > 0), solvers=["eigen", "lbfgs"]))
    >>> times.figure.savefig("solvers.png")
    """
    if not isinstance(result, Comparison):
        raise InputError(f"the comparison is {kind_of(result)}; pass what compare returned")
    runs = result.runs
    times, gaps = both = panels(axes, 2, size(len(runs)))
    for row, run in enumerate(runs):
        if run.seconds is not None:
            bars = times.barh(row, run.seconds, height=0.6, color=BLUE)
            label = f"{1000 * run.seconds:.3g} ms" if run.seconds < 0.1 else f"{run.seconds:,.2f} s"
            times.bar_label(bars, [label], padding=3)
        else:
            times.annotate(run.status, (0, row), (3, 0), textcoords="offset points", va="center", style="italic")
        if run.gap is not None:
            gap, good = max(run.gap, _LEAST_GAP), run.status != "inaccurate"
            gaps.plot(gap, row, marker="o" if good else "X", color=BLUE if good else RED)
            gaps.annotate(
                "estimated, " * result.estimated + run.status,
                (gap, row),
                (7, 0),
                textcoords="offset points",
                va="center",
                color=INK,
            )
        elif run.seconds is not None:
            gaps.text(0.02, row, "no bound", transform=gaps.get_yaxis_transform(), va="center", style="italic")
    names = [(f"{short(run.attribute, 20)}: " if run.attribute else "") + short(run.solver) for run in runs]
    times.set_yticks(np.arange(len(runs)), names, **PLAIN)
    times.set(xlabel="seconds", xlim=(0, 1.35 * max(run.seconds or 0 for run in runs) or 1))
    times.locator_params(axis="x", nbins=5)
    times.set_title("The solvers agree" if result.agree else "The solvers do not agree")
    widest = max(1e-4, *(run.gap or 0 for run in runs))
    gaps.set(
        xscale="log",
        xlim=(_LEAST_GAP / 10, widest * (1e10 if result.estimated else 1e5)),
        xlabel="gap: the most that it is above the optimum",
    )
    gaps.set_title("Verified accuracy" + ", around an estimate" * result.estimated)
    gaps.set_yticks(np.arange(len(runs)))
    gaps.tick_params(labelleft=False)
    for ax in both:
        ax.set_ylim(len(runs) - 0.4, -0.6)
    return both
