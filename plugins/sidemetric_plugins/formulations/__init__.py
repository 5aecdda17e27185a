"""The built-in formulations and other learners, one a file."""

import sidemetric as sm
from sidemetric_plugins.formulations.auto import Auto
from sidemetric_plugins.formulations.classic import Classic
from sidemetric_plugins.formulations.itml import Itml
from sidemetric_plugins.formulations.lmnn import Lmnn
from sidemetric_plugins.formulations.mmc import Mmc
from sidemetric_plugins.formulations.nca import Nca
from sidemetric_plugins.formulations.nonlinear import Nonlinear
from sidemetric_plugins.formulations.regularized import Regularized
from sidemetric_plugins.formulations.spherical import Spherical, Turned, WithScores
from sidemetric_plugins.formulations.weighted import Weighted
from sidemetric_plugins.formulations.whitened import Whitened


@sm.hookimpl
def sidemetric_formulations() -> list[type[sm.Formulation]]:
    return [Classic, Itml, Lmnn, Mmc, Regularized, Spherical, Weighted, Whitened]


@sm.hookimpl
def sidemetric_learners() -> list[type[sm.Learner]]:
    return [Auto, Nca, Nonlinear]


@sm.hookimpl
def sidemetric_steps() -> list[type[sm.Step]]:
    return [Turned, WithScores]
