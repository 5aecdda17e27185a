"""Tells sidemetric what this package provides."""

import sidemetric as sm
from sidemetric_example.contrastive import Contrastive
from sidemetric_example.geodesic import Geodesic
from sidemetric_example.log_cosh import LogCosh
from sidemetric_example.timeline import Timeline


@sm.hookimpl
def sidemetric_constraints():
    return [Timeline]


@sm.hookimpl
def sidemetric_solvers():
    return [Geodesic]


@sm.hookimpl
def sidemetric_losses():
    return [LogCosh]


@sm.hookimpl
def sidemetric_formulations():
    return [Contrastive]
