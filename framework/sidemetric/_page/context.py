"""What the page is told beyond the metric, its task and its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sidemetric._model.reasons import Values
from sidemetric._tasks.assess.worst import ClassNames
from sidemetric._tasks.comparison import Comparison


@dataclass(frozen=True)
class Context:
    """Lowered hints and encoded rows have lost the user's own words, which these give back."""

    title: str = "sidemetric"
    #: A class or a number for each item, under an attribute's name or else under None.
    colors: Mapping[str | None, Any] = field(default_factory=dict)
    classes: ClassNames | None = None
    #: Each item's label or target, under its heading.
    outcomes: Mapping[str, Any] = field(default_factory=dict)
    #: The cells as the user's file has them.
    values: Values | None = None
    #: A sentence on how the items are named.
    naming: str = ""
    #: Why each column that never reached the fit was left out.
    left_out: Mapping[str, str] = field(default_factory=dict)
    #: What was said or warned of while the items were read and fitted.
    caveats: Sequence[str] = ()
    comparison: Comparison | None = None
