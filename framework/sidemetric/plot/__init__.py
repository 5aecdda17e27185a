"""Pictures of a metric.

Each function draws on the matplotlib axes that it is given, or else on a new pyplot figure, and returns the axes.
None changes matplotlib's settings.
"""

from sidemetric.plot._attributes import attributes
from sidemetric.plot._before_after import before_after
from sidemetric.plot._column_weights import column_weights
from sidemetric.plot._comparison import comparison
from sidemetric.plot._distances import distances
from sidemetric.plot._thumbnails import neighbors, pictures

__all__ = ["attributes", "before_after", "column_weights", "comparison", "distances", "neighbors", "pictures"]
