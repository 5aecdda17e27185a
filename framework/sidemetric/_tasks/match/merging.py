"""One record for each entity, from the best of its cells."""

from typing import Any

import numpy as np
import pandas as pd

from sidemetric._data.typed import numbers
from sidemetric._tasks.match.records import Records
from sidemetric._tasks.match.resolve import Result


def merged(result: Result, table: Any) -> Any:
    """Each column's commonest true value in the entity. `table` is the stack, and a placeholder is no true value.

    A tie goes to the left table, then to the commoner value overall, as a right spelling is, then to the longer.
    """
    stack, layout, entities = result.stack, result.layout, result.entities
    records = Records(layout.cells(stack), layout.roles, {}, stack.side_of, np.zeros(len(stack), dtype=np.intp))
    blank = {role.name: (codes == 0)[records.of_row] for role, codes in zip(layout.roles, records.codes, strict=True)}
    columns = {}
    for name, column in table.items():
        codes, values = pd.factorize(column.astype("string").fillna(""), sort=True)
        is_blank = np.array(list(map(numbers.is_blank, values)))[codes] | blank.get(name, False)
        votes = pd.Series(codes).groupby([entities, codes]).transform("size")
        ties = stack.side_of, -np.bincount(codes)[codes], -np.asarray(values.str.len(), dtype=int)[codes], codes
        order = np.lexsort((entities, column.isna(), is_blank, -votes, *ties)[::-1])
        columns[name] = column.array.take(order[np.unique(entities[order], return_index=True)[1]])
    return pd.DataFrame(columns)
