"""One learner on one frame: tune it, fit it, and verify any problem that it poses."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._convex.choice import as_solver, choose
from sidemetric._convex.problem import Problem
from sidemetric._convex.verify import run
from sidemetric._hints.hints import Hints
from sidemetric._hints.residuals import fitted_unit
from sidemetric._learn.axes import collapsed, user_unit
from sidemetric._learn.context import Context
from sidemetric._learn.formulation import Formulation
from sidemetric._learn.results import Fitted, as_chain
from sidemetric._learn.task import Data
from sidemetric._learn.tuning import tuned
from sidemetric._model.report import NO_LEARNING, NO_SOLVER, UNCERTIFIED, Report
from sidemetric._registry.plugin import name_of
from sidemetric._registry.registry import name_or_instance
from sidemetric._steps.chain import Chain
from sidemetric._steps.projection import Projection
from sidemetric._support.errors import warn
from sidemetric._support.types import Matrix
from sidemetric._support.wording import option


def fit_round(data: Data, hints: Hints) -> Fitted:
    """What the round's learner makes of the hints."""
    started, own, certificate = time.perf_counter(), data.round, dict[str, Any]()
    settled: dict[str, Any] = {"scale": "standard" if data.standardise or own.encode is not None else "none"}

    def solve(problem: Problem) -> Matrix:
        if data.posed is not None:
            data.posed.append((problem, data.points))
            if data.last:
                return Context(hints, data.points, data.setup).identity  # the one below would make a cycle
        solver = choose(as_solver(own.solver), problem)
        own.tell("solving", 0, 1)
        outcome = run(solver, problem)
        own.tell("solving", 1, 1)
        if outcome.status == "inaccurate" and not data.quiet:
            warn(f"{hints.where}the answer of solver {name_of(solver)!r} is inaccurate: {outcome.advice()}")
        certificate.update(solver=name_of(solver), status=outcome.status, iterations=outcome.iterations)
        certificate.update(objective=outcome.certificate.objective, gap=outcome.certificate.gap)
        certificate["estimated"] = problem.estimate is not None or not isinstance(learner, Formulation)
        settled["solver"] = name_or_instance(solver)
        return outcome.factor

    context = Context(hints, data.points, replace(data.setup, solve=solve, embeddings=data.embeddings))
    learner, shrinkage = tuned(own.recipe, context, None if isinstance(own.shrinkage, str) else float(own.shrinkage))
    if shrinkage >= NO_LEARNING and "shrinkage" not in learner.features and data.posed is None:
        return started_from(data, hints)
    steps = as_chain(learner, learner.fit(context._at(shrinkage)), context)
    chain = data.curves.then(data.points.frame.projection).then(steps)
    if (factor := steps.loadings) is None:
        unit = unit_of(data, hints, chain)
        certificate["estimated"] = True  # a solver vouches only for a linear map
    else:
        unit = user_unit(factor, context) if learner.normalized else None
        if "shrinkage" not in learner.features and not data.quiet and data.posed is None and collapsed(factor, context):
            usual = option("formulation", "regularized")
            warn(f"{hints.where}the embedding collapses to a point; add dissimilar pairs, or use {usual}")
    settled |= {"formulation": name_or_instance(learner), "shrinkage": shrinkage}
    report = replace(
        _report(data, name_of(learner), shrinkage),
        **certificate,
        seconds=time.perf_counter() - started,
        options=own.as_dict("progress") | settled,
    )
    return Fitted(chain, report, unit or prior_unit(data))


def started_from(data: Data, hints: Hints, size: float = 1.0) -> Fitted:
    """The round's starting distance, with this mean square. It is exact, so its gap is 0."""
    frame = data.points.frame.projection
    chain = data.curves.then(frame).then(Projection.of(np.full(frame.width, np.sqrt(size))))
    report = _report(data, "the starting distance", NO_LEARNING)
    report = replace(report, status="optimal", objective=0.0, gap=0.0, estimated=False)
    return Fitted(chain, report, unit_of(data, hints, chain) or prior_unit(data))


def unit_of(data: Data, hints: Hints, chain: Chain) -> float | None:
    """The factor on a round's squared distances that best fits the hints in the user's units, if there are any."""
    known = [term for term in hints.counted().losses if term.in_units and data.round.recipe.normalized]
    return fitted_unit(known, data.earlier.then(chain).space(data.rows)) if known else None


def prior_unit(data: Data) -> float:
    """The factor that undoes the frame's scaling of a prior's squared distances."""
    return 1.0 if data.round.prior is None else float(data.points.frame.projection.scale[0] ** -2)


def _report(data: Data, recipe: str, shrinkage: float) -> Report:
    """That of a round with no certificate."""
    asked = name_of(data.options.recipe), data.points.dimension
    plain = Report(NO_SOLVER, UNCERTIFIED, np.inf, np.inf, 0, 0.0, shrinkage, *asked, estimated=True, recipe=recipe)
    return replace(plain, options=data.round.as_dict("progress"))
