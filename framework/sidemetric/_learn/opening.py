"""Opening the user's items. This is the one place that chooses how a table is encoded."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sidemetric._data.columns import NotNumbersError
from sidemetric._data.fields import Fields, head, open_fields
from sidemetric._data.open import open_rows
from sidemetric._data.typed.frames import frame_of, index_of
from sidemetric._learn.options import Options
from sidemetric._model.metric import model_of
from sidemetric._model.model import Model
from sidemetric._registry.hooks import PROJECT
from sidemetric._registry.plugin import name_of
from sidemetric._registry.registry import built_in_class
from sidemetric._steps.choice import IGNORE, asked_for, chosen, encode_option, encoder_classes
from sidemetric._steps.columns import Columns
from sidemetric._steps.embedder import embedding
from sidemetric._steps.encoder import Encoder
from sidemetric._steps.features import Features
from sidemetric._steps.moments import means_and_spreads
from sidemetric._steps.numbers import Numbers
from sidemetric._support.errors import InputError, did_you_mean, listed
from sidemetric._support.linalg import dense
from sidemetric._support.wording import option

# A table that is not in memory has its columns' types judged by so many rows, unless it must be loaded anyway.
_HEAD = 2_000


def opened(X: Any, options: Options) -> Features:
    """The items' features. If every column that is used holds numbers, they are those numbers, and may stream."""
    if options.prior is not None:
        return _for_prior(X, model_of(options.prior), options)
    if isinstance(X, Features):
        return X
    weights, asked = options.column_weights or {}, asked_for(options.encode)
    if options.kernel == "precomputed":
        if asked:
            raise InputError(f"a precomputed kernel has no columns to encode; leave {option('encode')} out")
        means_and_spreads(rows := open_rows(X))  # which refuses a gap
        return Numbers.fitted(rows)
    encode = {name: each or IGNORE for name, each in asked.items()} | {k: IGNORE for k, v in weights.items() if not v}
    if not (encode or weights) and (features := _of_plain_frame(X)) is not None:
        return features
    table, is_whole = head(X, _HEAD)
    if table is None:
        try:
            X = open_rows(X)
        except NotNumbersError:
            table, is_whole = open_fields(X), True
        else:
            if not (encode or weights):
                return Numbers.fitted(X)
            table = open_fields(dense(X.take(np.arange(min(len(X), 1 if X.wide_sparse else _HEAD)))))
            encode = dict.fromkeys(table.names, "number") | encode
    for name in (name for name in weights if name not in table.names):
        raise InputError(
            f"{option('column_weights')} names the column {name!r}{did_you_mean(name, table.names)}, but the columns "
            f"are {listed(map(repr, table.names))}"
        )
    if not is_whole and not _shows_numbers(table, encode):
        table, is_whole = open_fields(X), True
    encoders = chosen(table, encode)
    if not any(encoders):
        for name in (field.name for field in table.fields if field.kind == "image" and field.name not in encode):
            raise InputError(f"only pictures are left to learn from; pass {encode_option(name, 'image')}")
        raise InputError(
            "no column is left to learn from: each is an id, a counter, constant or ignored; to use one, name its "
            f"encoder in {option('encode')}"
        )
    if _are_numbers(encoders):
        return Numbers.of_table(X, table.names, table, _ignored(table, encoders))
    if options.scale == "none":
        raise InputError(
            f"in a table with categories, dates or text, each column's encoder sets its scale; leave "
            f"{option('scale')} out. To keep the geometry of an embedding, give it as one column of vectors"
        )
    with embedding(options.progress):
        return Columns.fitted(table, encoders)


def _of_plain_frame(X: Any) -> Features | None:
    """The same for a frame of numbers, without the cost of judging each column alone. None for any other table."""
    if index_of(X) is None or (frame := frame_of(X)) is None or {*encoder_classes().values()} != {PROJECT}:
        return None
    from sidemetric._data.typed.kinds import surely_amounts

    if not (sure := surely_amounts(frame)).any() or any(dtype.kind not in "biuf" for dtype in frame.dtypes):
        return None
    doubtful = Fields((), len(frame)) if sure.all() else open_fields(frame.loc[:, ~sure])
    encoders, names = chosen(doubtful, None), tuple(map(str, frame.columns))
    return Numbers.of_table(X, names, doubtful, _ignored(doubtful, encoders)) if _are_numbers(encoders) else None


def _ignored(table: Fields, encoders: Sequence[Encoder | None]) -> set[str]:
    return {name for name, encoder in zip(table.names, encoders, strict=True) if encoder is None}


def _are_numbers(encoders: Sequence[Encoder | None]) -> bool:
    return all(each is None or type(each) is built_in_class("encoder", "number") for each in encoders)


def _shows_numbers(first: Fields, encode: Mapping[str, Any]) -> bool:
    """Whether a table's first rows settle that it holds only numbers. An empty column there may hold anything."""
    settled = all(field.name in encode or field.kind in ("number", "id") for field in first.fields)
    return settled and _are_numbers(chosen(first, encode))


def _for_prior(X: Any, prior: Model, options: Options) -> Features:
    """The items as the prior reads them."""
    asked = {name: IGNORE if each is None else name_of(each) for name, each in asked_for(options.encode).items()}
    if asked and not asked.items() <= prior.encoding.kinds.items():
        raise InputError(f"the prior keeps its own reading of the columns; leave {option('encode')} out")
    known, table = prior.encoding.columns, None if isinstance(X, Features) else head(X, 1)[0]
    if known and table and table.named and (new := [name for name in table.names if name not in known]):
        raise InputError(f"the prior knows nothing of the columns {listed(map(repr, new))}; leave them out")
    return prior.open(prior.checked(X))
