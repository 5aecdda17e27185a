"""The built-in solvers, one a file."""

import sidemetric as sm
from sidemetric_plugins.solvers.clarabel import Clarabel
from sidemetric_plugins.solvers.eigen import Eigen
from sidemetric_plugins.solvers.lbfgs import Lbfgs
from sidemetric_plugins.solvers.scs import Scs


@sm.hookimpl
def sidemetric_solvers() -> list[type[sm.Solver]]:
    return [Clarabel, Eigen, Lbfgs, Scs]
