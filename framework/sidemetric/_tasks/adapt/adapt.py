"""`adapt`: better search from texts or stored embeddings, and relevance judgements."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._data.rows import Rows
from sidemetric._hints.relevance import MEASURES, Relevance
from sidemetric._model.adapter import Adaptation, Adapter
from sidemetric._model.search_report import SearchReport
from sidemetric._steps.directions import Maps
from sidemetric._steps.embedder import Embedder, embedding
from sidemetric._support.checks import one_of, whole_number
from sidemetric._support.errors import FallbackWarning, counted, warn
from sidemetric._support.types import Ints, Progress, no_progress
from sidemetric._support.wording import option
from sidemetric._tasks.adapt.given import distinct, embedded, groups_of, opened
from sidemetric._tasks.adapt.held_out import cross_validate, penalties
from sidemetric._tasks.adapt.training import Corpus, Training

#: For the gap, with the query side alone; and for the gradient's norm as a share of the first, with both.
TOLERANCE = {"query": 1e-3, "both": 2e-2}
_MOST_STEPS, _FEWEST_QUERIES = 500, 10


def adapt(
    queries: Any,
    documents: Any = None,
    relevant: Any = None,
    *,
    encoder: str | Embedder | None = None,
    side: str = "both",
    n_components: int | None = None,
    groups: Any = None,
    random_state: int = 0,
    progress: Progress | None = None,
) -> Adapter:
    """Learn linear maps of embeddings under which each query finds its answers.

    The vectors are centred and whitened. A map W then minimises Σ log(1 + Σ exp(rival's score − answer's score)) +
    (λ/2)·‖W − I‖², with λ chosen on held-out queries. If they show no gain, or documents unlike the judged ones would
    be found less often, it warns and returns the identity. Equal documents count as one.

    Parameters
    ----------
    queries, documents : (n, width) and (m, width) embeddings, or texts
        Arrays, memory maps, frames or Dask arrays. Only their directions count, as in cosine search. Texts are a list,
        a Series, or a frame's column "text", after any "title". A folder in BEIR's layout stands for all three.
    relevant : rows of (query, document) or (query, document, grade)
        Row numbers from 0. A higher grade is a better answer, and 0 is a judged negative.
    encoder : str or Embedder, optional
        For texts; by default "sentence". It uses its model's prompts, and the adapter then embeds new texts by it.
    side : "both" or "query"
        "query" changes only the queries, so that a cosine index of the documents stays as it is.
    n_components : int, optional
        Give shorter vectors. It needs ``side="both"``. With no gain, the result is the projection on principal axes.
    groups : one label for each query, optional
        Hold out whole topics or users, so that the penalty and the report are for new ones.
    random_state : int
    progress : callable, optional
        Called as ``progress(stage, done, total)``.

    Examples
    --------
    >>> import numpy as np
    >>> import sidemetric as sm
    >>> rng = np.random.default_rng(0)
    >>> D = rng.normal(size=(300, 16))
    >>> Q = D + rng.normal(size=(300, 16)) * ([5] * 4 + [0.1] * 12)
    >>> adapter = sm.adapt(Q, D, [(row, row) for row in range(300)])
    >>> adapter.report.helped, adapter.queries(Q).shape
    (True, (300, 16))
    """
    one_of(side, "side", list(TOLERANCE))
    if documents is None or relevant is None:
        from sidemetric._tasks.adapt.beir import read_beir

        queries, documents, relevant = read_beir(queries if documents is relevant else None)
    with embedding(progress):
        queries, documents, embedder = embedded(queries, documents, relevant, encoder)
    asked, stored = opened(queries, documents, side, n_components)
    stored, relevance = distinct(asked, stored, relevant)
    rng = np.random.default_rng(whole_number(random_state, "random_state", least=0))
    state = _adaptation(asked, stored, relevance, side, n_components, groups, rng, progress or no_progress)
    return Adapter(replace(state, embedder=embedder))


def _adaptation(
    queries: Rows,
    documents: Rows,
    relevance: Relevance,
    side: str,
    n_components: int | None,
    labels: Any,
    rng: np.random.Generator,
    progress: Progress,
) -> Adaptation:
    started = time.perf_counter()
    groups = groups_of(queries, relevance.answered, labels)
    documents.expect(relevance.documents)
    corpus = Corpus.sampled(documents, rng, both=side == "both", n_components=n_components)
    report = _tuned(corpus, queries, relevance, groups, rng, progress, grouped=labels is not None)
    training = Training(corpus, queries, relevance.answered, relevance, rng)
    maps = training.whitened()
    if report.method == "softmax":
        maps, report = _descended(training, report, progress)
    if report.helped and (loss := training.uncovered_loss(maps)):
        report = _withdrawn(report, loss, n_components)
    if not report.helped:
        warn(report.verdict, FallbackWarning)
        maps = training.plain()
    notes = {"queries": {"columns": queries.columns}, "documents": {"columns": documents.columns}}
    return Adaptation(maps, queries.shape[1], replace(report, seconds=time.perf_counter() - started), notes)


def _tuned(
    corpus: Corpus,
    queries: Rows,
    relevance: Relevance,
    groups: Ints,
    rng: np.random.Generator,
    progress: Progress,
    *,
    grouped: bool,
) -> SearchReport:
    """The report before the last fit, whose method and penalty say what to fit."""
    short, different = corpus.n_components is not None, len(groups) if grouped else groups.max() + 1
    fallback, side = "projection" if short else "identity", "both" if corpus.both else "query"
    kept = "the adapter is the plain projection on principal axes" if short else "the adapter is the identity"
    report = SearchReport(False, "", {}, side, fallback, 0, 0, len(corpus.rows))
    if different < _FEWEST_QUERIES:
        few = f"a gain cannot be shown with fewer than {_FEWEST_QUERIES} distinct queries that have an answer"
        return replace(report, verdict=f"Too few judgements: {few}, so {kept}.")
    held = cross_validate(corpus, queries, relevance, groups, rng, progress)
    tuned = held.tuned(rng)
    least, gain = held.least_gain(tuned), (tuned - held.plain)[0].mean()
    helped = least > 1e-9 and held.beats_chance
    scores = held.scores(tuned if helped else held.plain)
    finding = f"on held-out {'groups' if grouped else 'queries'}, learning changes nDCG@10 by {100 * gain:+z.1f} points"
    finding += " over the plain projection" * short
    if helped:
        verdict = f"It helped: {finding}, and by at least {100 * least:+.1f} with 95% confidence."
        verdict += f"\nThat is for queries like these; to test new topics or users, pass {option('groups')}." * (
            not grouped
        )
    elif held.beats_chance:
        verdict = f"No gain shown: {finding}{', which is within noise' * int(gain > 0)}, so {kept}."
    else:
        verdict = f"No gain shown: held-out queries find their answers no better than by chance, so {kept}.\n"
        verdict += "Check that the judgements name the right rows, or add more."
    if short and (change := scores[MEASURES[0]].gain) < 0:
        verdict += f"\nAt {counted(corpus.n_components or 0, 'dimension')}, search is {-100 * change:.1f} points worse"
        verdict += f" than with the vectors as given; raise {option('n_components')} to lose less."
    count = int(held.groups.max()) + 1
    report = replace(report, verdict=verdict, scores=scores, queries=len(held.groups), groups=count)
    if not helped:
        return report
    return replace(
        report,
        helped=True,
        penalty=penalties(queries.shape[1])[held.best],
        method="softmax" if held.best else "whitening",
    )


def _descended(training: Training, report: SearchReport, progress: Progress) -> tuple[Maps, SearchReport]:
    tolerance, steps = TOLERANCE[report.side], 0
    for steps in training.ranking.descend(report.penalty, tolerance, _MOST_STEPS):
        progress("fitting", steps, None)
    objective, distance = training.ranking.verified()
    status, gap = ("stationary", math.inf) if report.side == "both" else ("optimal", distance)
    if not distance <= tolerance:
        status = "inaccurate"
        warn(
            f"the descent stopped at {distance:.1e}, short of its tolerance {tolerance:g}; the adapter is still usable"
        )
    done = replace(report, status=status, objective=objective, gap=gap, tolerance=tolerance, iterations=steps)
    return training.learned(), done


def _withdrawn(report: SearchReport, loss: float, n_components: int | None) -> SearchReport:
    method = "identity" if n_components is None else "projection"
    verdict = (
        f"No gain for the whole corpus: judged queries gain {100 * report.scores[MEASURES[0]].gain:.1f} points, but "
        f"documents unlike any judged one would lose about {loss:.0%} of their first hits, so the adapter is the "
        f"{method}.\nJudge some queries on those too, or adapt to just the documents of the judged topics."
    )
    return SearchReport(False, verdict, {}, report.side, method, report.queries, report.groups, report.documents)
