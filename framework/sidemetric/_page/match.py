"""The page of matches: how far to trust them, which fields counted, and sure and doubtful pairs."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sidemetric._model.metric import model_of
from sidemetric._page.pictures import thumbnails
from sidemetric._page.records import fields, named
from sidemetric._page.render import write
from sidemetric._support.errors import counted
from sidemetric._support.types import Ints
from sidemetric._tasks.match.matches import Matches, result_of, table_of
from sidemetric._tasks.match.stack import SIDES

_SURE, _DOUBTFUL, _MOST_FIELDS = 6, 12, 12
_NOTED = {"Paired": "These columns were taken to hold the same thing", "Left out": "These were not compared"}
_BANDS = (1, 0.99, 0.9, 0.5, 0.1)


def write_match_page(
    path: str | os.PathLike[str], matches: Matches, *, title: str = "sidemetric", notes: Sequence[str] = ()
) -> None:
    """Write one HTML file to send on: how far to trust the matches, which fields counted, and some pairs of records.

    Parameters
    ----------
    path : str or path
    matches : Matches
    title, notes
        As for `write_page`.

    Examples
    --------
    >>> import sidemetric as sm
    >>> matches = sm.match({"name": ["Marguerite Okonkwo", "Bartholomew Lind", "Okonkwo, Marguerite"]})
    >>> sm.write_match_page("matches.html", matches)
    """
    result, report = result_of(matches), matches.report
    scored, entities, sizes = result.scored, result.entities, np.bincount(result.entities)
    # Only the columns that were compared are shown, since the others may not be meant for the page's reader.
    renamed, (ours, *theirs) = result.layout.renamed, result.layout.headings
    order = np.argsort([-report.weights[role.name] for role in result.layout.roles], kind="stable")[:_MOST_FIELDS]
    shown = [
        name
        for place in order
        for name in ours[place] + [renamed.get(each, each) for own in theirs for each in own[place]]
    ]
    table, matched = table_of(result)[list(dict.fromkeys(shown))], np.equal(*entities[scored.pairs.T])
    reasons = [role.name for role in result.layout.roles]
    encoded = [model_of(own).open(table[[name]]) for name, own in result.layout.metrics.items() if name in table]

    def examples(places: Ints) -> list[dict[str, Any]]:
        found, some = [], scored.only(places)
        for rows, chance, is_matched, *why in zip(
            some.pairs, some.chances, matched[places], *some.reasons(reasons).values(), strict=True
        ):
            sides = [SIDES[side] * result.stack.is_linkage for side in result.stack.side_of[rows]]
            pictures = {name: urls for own in encoded for name, urls in thumbnails(own, rows).items()}
            cells = fields({name: own.iloc[rows].tolist() for name, own in table.items()}, pictures, marked=True)
            headings = list(zip(map(named, table.index[rows]), sides, strict=True))
            found.append(
                {"chance": chance, "is_matched": is_matched, "why": why, "headings": headings, "fields": cells}
            )
        return found

    is_open = scored.said == 0
    sure = np.flatnonzero(is_open & matched & (scored.chances >= 0.9) & scored.levels.any(axis=1))
    doubtful = np.flatnonzero(is_open & (np.abs(scored.chances - 0.5) < 0.4))
    bands = [["stated probability", "pairs", "matched"]]
    for high, low in pairwise(_BANDS):
        inside = is_open & (scored.chances > low) & (scored.chances <= high)
        bands.append([f"{low:.0%} to {high:.0%}", f"{inside.sum():,}", f"{matched[inside].sum():,}"])
    finding = (
        f"{counted(len(entities), 'record')} describe {len(sizes):,} different things."
        if sizes.max() > 1
        else f"No two of the {len(entities):,} records match."
    )
    write(
        path,
        "match.html",
        title,
        [*notes, *(f"{_NOTED[label]}: {text}" for label, text in report.facts() if label in _NOTED)],
        finding=finding,
        report=report,
        joined=int(sizes[sizes > 1].sum()),
        largest=int(sizes.max()),
        bands=bands,
        doubts=len(doubtful),
        sure=examples(_spread(sure, _SURE)),
        doubtful=examples(_spread(doubtful, _DOUBTFUL)),
    )


def _spread(places: Ints, count: int) -> Ints:
    """Evenly through a list, so that they are typical of it and not its best."""
    return places[np.linspace(0, len(places) - 1, min(count, len(places))).astype(np.intp)]
