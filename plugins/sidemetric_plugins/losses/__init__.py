"""The built-in losses, one a file."""

import sidemetric as sm
from sidemetric_plugins.losses.huber import Huber
from sidemetric_plugins.losses.linear_hinge import LinearHinge
from sidemetric_plugins.losses.logistic import Logistic
from sidemetric_plugins.losses.softmax import Softmax
from sidemetric_plugins.losses.squared import Squared
from sidemetric_plugins.losses.squared_hinge import SquaredHinge


@sm.hookimpl
def sidemetric_losses() -> list[type[sm.Loss]]:
    return [Huber, LinearHinge, Logistic, Softmax, Squared, SquaredHinge]
