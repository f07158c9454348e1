"""Works out what a gesture did to a Shapes or Points layer, whose rows have no identity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NO_ID = 0


@dataclass(frozen=True)
class RowChanges:
    ids: list[int]
    """The id of each row now, or NO_ID for a new one."""
    changed: dict[int, int]
    """Row by id."""
    added: list[int]
    """Rows."""
    removed: list[int]
    """Ids."""

    def __bool__(self) -> bool:
        return bool(self.changed or self.added or self.removed)


def compare_rows(
    ids: Sequence[int], before: Sequence[np.ndarray], after: Sequence[np.ndarray]
) -> RowChanges:
    """Match rows by their geometry, and those that moved by their position in the layer.

    A pasted row lies exactly on its original, and counts as added only once it is moved.
    """
    keys = [np.asarray(row, np.float32).tobytes() for row in before]
    unmatched: dict[bytes, list[int]] = {}
    for index, key in enumerate(keys):
        unmatched.setdefault(key, []).append(index)
    now, different = [NO_ID] * len(after), []
    for index, row in enumerate(after):
        same = unmatched.get(np.asarray(row, np.float32).tobytes())
        if same is None:
            different.append(index)
        elif same:
            now[index] = ids[same.pop(0)]

    gone = {ids[index] for indices in unmatched.values() for index in indices} - {NO_ID}
    changed = {ids[index]: index for index in different if index < len(ids) and ids[index] in gone}
    for row_id, index in changed.items():
        now[index] = row_id
    added = [index for index in different if now[index] == NO_ID]
    return RowChanges(now, changed, added, sorted(gone - changed.keys()))
