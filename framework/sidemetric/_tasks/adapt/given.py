"""Checks on what `adapt` is given."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from sidemetric._data.open import stored as dataset_at
from sidemetric._data.rows import Rows
from sidemetric._data.typed.frames import loaded
from sidemetric._hints.relevance import Relevance
from sidemetric._registry.registry import resolved
from sidemetric._steps.copies import kinds_of_rows
from sidemetric._steps.directions import check_directions, open_vectors, require_same_order
from sidemetric._steps.embedder import Embedder
from sidemetric._steps.texts import Texts
from sidemetric._support.checks import whole_number
from sidemetric._support.errors import InputError, listed, warn
from sidemetric._support.memory import require_memory
from sidemetric._support.types import Ints
from sidemetric._support.wording import option

#: The float32 matrices of width × width that a descent holds, most of them as the history of its steps.
_MATRICES = 80


def embedded(queries: Any, documents: Any, relevant: Any, encoder: Any) -> tuple[Any, Any, Any]:
    """Both sides as embeddings, and what an adapter must know to embed more texts; None if they came as embeddings."""
    queries, documents = _read(queries), _read(documents)
    asked, stored = Texts.of(queries), Texts.of(documents)
    if asked is None and stored is None and encoder is None:
        return queries, documents, None
    if asked is None or stored is None:
        raise InputError(
            f"the {'queries' if asked is None else 'documents'} are not text; give both sides as text, or both as "
            f"embeddings and without {option('encoder')}"
        )
    if not isinstance(embedder := resolved("encoder", encoder or "sentence"), Embedder):
        raise InputError(f"{option('encoder')} must run a pretrained model, as 'sentence:model=NAME' does")
    Relevance.checked(relevant, len(asked.cells), len(stored.cells))  # before the long wait
    queries, fingerprint = asked.embedded(embedder, "queries", None)
    return (
        queries,
        stored.embedded(embedder, "documents", fingerprint)[0],
        (type(embedder), embedder.model, fingerprint),
    )


def _read(X: Any) -> Any:
    """A path as its table, unless that is Parquet without text, which can stay on disk."""
    is_path = isinstance(X, str | os.PathLike)
    return loaded(X) if is_path and ((data := dataset_at(X)) is None or "text" in data.schema.names) else X


def opened(queries: Any, documents: Any, side: str, n_components: int | None) -> tuple[Rows, Rows]:
    """Two tables of vectors that can be compared, and that suit the options."""
    tables = {"queries": open_vectors(queries, "queries"), "documents": open_vectors(documents, "documents")}
    width, other = (rows.shape[1] for rows in tables.values())
    if width != other:
        raise InputError(
            f"the queries have {width:,} dimensions and the documents have {other:,}; embed both with the same model"
        )
    require_same_order(tables["documents"].columns, tables["queries"].columns, "documents")
    if n_components is not None:
        if side == "query":
            raise InputError(
                f"{option('side', side)} leaves the documents as they are, so it takes no {option('n_components')}; "
                "leave one of the two out"
            )
        if whole_number(n_components, option("n_components")) > width:
            raise InputError(f"{option('n_components')} is {n_components} but the vectors have {width:,}; lower it")
    require_memory(4 * _MATRICES * width**2, f"adapting {width:,} dimensions", "use a model with shorter vectors")
    for what, rows in tables.items():
        if not len(rows):
            raise InputError(f"there are no {what}; give their embeddings, one in each row")
        check_directions(what, rows)
    return tables["queries"], tables["documents"]


def distinct(queries: Rows, documents: Rows, relevant: Any) -> tuple[Rows, Relevance]:
    """One of each set of equal documents, which has the judgements of all, and those judgements."""
    relevance, selves = Relevance.given(relevant, len(queries), len(documents)), np.full(len(queries), -1)
    if queries.index is not None and documents.index is not None and documents.index.is_unique:
        is_numbered = np.array_equal(documents.index, np.arange(len(documents)))
        selves = selves if is_numbered else documents.index.get_indexer(queries.index)
    if (first := kinds_of_rows(documents)) is not None:
        kept, place = np.unique(first, return_inverse=True)
        documents, selves = documents.select(kept), np.append(place, -1)[selves]
        relevance = Relevance.best(relevance.queries, place[relevance.documents], relevance.grades)
    selves[relevance.queries[selves[relevance.queries] == relevance.documents]] = -1  # which are judged
    return documents, replace(relevance, selves=selves)


def groups_of(queries: Rows, answered: Ints, labels: Any) -> Ints:
    """Numbers from 0 that say which answered queries are held out together: those of one label, or else equal ones."""
    if len(left := np.setdiff1d(np.arange(len(queries)), answered)):
        names = listed(left if queries.index is None else queries.index[left], 5)
        warn(f"queries with no answer are left out, {len(left):,} of {len(queries):,}: {names}")
    if labels is None:
        # A query that a log repeats would otherwise be tested after it was learned.
        return _numbered(answered if (first := kinds_of_rows(queries)) is None else first[answered])
    if np.ndim(labels := np.asarray(labels, dtype=object)) != 1 or len(labels) != len(queries):
        raise InputError(f"groups has shape {labels.shape}; give one label for each of the {len(queries):,} queries")
    try:
        groups = _numbered(labels[answered])
    except TypeError:
        raise InputError("groups holds lists or other compound values; give each query one text or number") from None
    for row in answered[groups < 0][:1]:
        raise InputError(f"groups[{row}] is missing; give every query that has an answer a group")
    if not groups.any():
        raise InputError(f"all the queries are in one group, so none can be held out; leave {option('groups')} out")
    return groups


def _numbered(labels: Any) -> Ints:
    import pandas as pd

    return np.asarray(pd.factorize(np.asarray(labels))[0])
