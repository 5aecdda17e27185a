"""A folder in BEIR's layout: corpus.jsonl, queries.jsonl, and judgements under qrels."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from sidemetric._data.files.items import ItemFile
from sidemetric._data.files.judgements import judgement_columns, judgement_sheet, read_judgements
from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading
from sidemetric._support.errors import InputError
from sidemetric._support.types import Floats


def qrels_in(folder: Any) -> str:
    """The file of judgements to learn from. The test split is spared if there is another."""
    splits = ("train", "dev", "test") if isinstance(folder, str | os.PathLike) else ()
    for path in (path for split in splits if (path := Path(folder, "qrels", f"{split}.tsv")).is_file()):
        return str(path)
    raise InputError(
        "give queries, documents and judgements, or one folder with queries.jsonl, corpus.jsonl and qrels/train.tsv"
    )


def read_beir(folder: Any) -> tuple[Any, Any, Floats]:
    """The judged queries and all the documents, as Series of text under their ids, and the judgements."""
    sheet, files = judgement_sheet(qrels_in(folder), Reading()), []
    for name in ("queries.jsonl", "corpus.jsonl"):
        own = read_sheet(os.path.join(folder, name), Reading())
        own.find("text", "BEIR's layout")
        files.append(ItemFile(own, own.find("_id", "BEIR's layout"), None))
    # Some published sets judge documents that they do not hold.
    relevant = read_judgements(sheet, judgement_columns(sheet, []), files[0].names, files[1].names, skip_unknown=True)
    judged, relevant[:, 0] = np.unique(relevant[:, 0].astype(np.intp), return_inverse=True)
    queries, documents = (
        file.texts([name for name in ("title", "text") if name in file.sheet.columns]) for file in files
    )
    return queries.iloc[judged], documents, relevant
