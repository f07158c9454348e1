"""The sign that a leaf has on the canvas and in the table."""

from napari_leafseg.editing.document import Document
from napari_leafseg.leaves import Status

DOUBTED, SET, EXCLUDED = "?", "✓", "×"


def marks_of(document: Document) -> dict[int, str]:
    frame, excluded, marks = document.frame, document.excluded, {}
    for leaf in frame.leaves:
        if excluded.reasons and excluded.leaf(leaf.id, leaf.plant):
            marks[leaf.id] = EXCLUDED
        elif leaf.is_fixed or leaf.renumbered:
            marks[leaf.id] = SET
        elif frame.status_of(leaf) is Status.DOUBTFUL:
            marks[leaf.id] = DOUBTED
    return marks
