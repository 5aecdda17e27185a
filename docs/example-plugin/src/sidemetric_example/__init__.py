"""Tells sidemetric what this package provides."""

import sidemetric as sm
from sidemetric_example.geodesic import Geodesic
from sidemetric_example.timeline import Timeline


@sm.hookimpl
def sidemetric_constraints():
    return [Timeline]


@sm.hookimpl
def sidemetric_solvers():
    return [Geodesic]
