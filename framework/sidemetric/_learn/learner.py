"""The type that a learner plugin extends."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

from sidemetric._learn.context import Context
from sidemetric._registry.plugin import Plugin, name_of
from sidemetric._support.errors import PluginError

#: Each kind of hint among `Learner.features`, in words.
HINT_KINDS = {
    "pairs": "similar and dissimilar pairs",
    "groups": "groups",
    "classes": "labels",
    "comparisons": "triplets and quadruplets",
    "distances": "distances, bounds and other pair losses",
}
#: The other features.
ABILITIES = frozenset({"columns", "shrinkage", "prior", "outliers"})

#: A part of a recipe: a learner, its name, or options of `learn` that may name one as "formulation".
Member: TypeAlias = "Learner | str | Mapping[str, Any]"


class Learner(Plugin, kind="formulation"):
    """A method: how items and hints become steps. Write `fit`, or for a recipe of other learners, `rounds`.

    To add settings, make the subclass a dataclass. `formulation=` takes any learner, by name or as an instance.

    Attributes
    ----------
    name : str
        The name that it is registered and chosen by.
    features : frozenset of str
        What it takes; the core refuses the rest for it. The kinds of hint are "pairs", "groups", "classes",
        "comparisons" and "distances". "columns" allows ``structure="columns"``. "shrinkage" says that it reads
        `Context.shrinkage`, which the core then tunes. "prior" says that it holds A near the identity, so that a prior
        metric can take the identity's place. "outliers" has the core deal with wild cells, copied rows and
        mistyped distances first.
    normalized : bool
        Whether the items come standardised, unless the user says otherwise, and with a mean squared distance of 1.
        The core then fits the metric's overall size to any hints in the user's units.

    Examples
    --------
    This one keeps the directions in which the classes' means differ.

    >>> import numpy as np
    >>> import sidemetric as sm
    >>> from sidemetric_plugins import Labels
    >>> class Means(sm.Learner):
    ...     name = "means"
    ...     features = frozenset({"classes"})
    ...
    ...     def fit(self, context):
    ...         rows, classes, _ = context.classes()[0]
    ...         return np.column_stack([context.coordinates(rows[classes == k]).mean(axis=0) for k in set(classes)])
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> metric = sm.learn(X, Labels(X[:, 2] > 0), formulation=Means())
    >>> metric.report.status, int(metric.column_weights.argmax())
    ('estimated', 2)
    """

    features: ClassVar[frozenset[str]] = frozenset(HINT_KINDS)
    normalized: ClassVar[bool] = True

    def fit(self, context: Context) -> Any:
        """The map from working coordinates to axes, with those that matter most first.

        It is a (d, axes) matrix to multiply them by, a Step, or a list of either to apply in turn.
        """
        raise PluginError(f"the learner {name_of(self)!r} must define fit(), or rounds() that name other learners")

    def candidates(self) -> Sequence["Learner"]:
        """Its settings to tune, as learners. The first is used unless held-out hints clearly favour another."""
        return [self]

    def rounds(self, options: Mapping[str, Any]) -> Sequence[Member]:
        """What runs, in turn, each on the last one's embedding: a learner, or the options of `learn` that it changes.

        `options` are the user's, where "encode" is set only if some column is not a number. They also have
        "embeddings", which is true if a column is one, and the hints are just pairs, groups or labels. A round may set
        "formulation", "structure", "shrinkage", "scale", "kernel", "kernel_params" and "n_components", and two more.
        With "ranks", columns that would be standardised are put on a curve between their values and ranks instead.
        ``"keep": k`` sets ``Start(k)`` beside the round; under a kernel, that is the distance before the kernel.
        """
        return [{}]
