"""sidemetric as a scikit-learn transformer."""

from sidemetric.sklearn._learner import MetricLearner

__all__ = ["MetricLearner"]
