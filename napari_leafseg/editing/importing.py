"""Existing annotations as a document's leaves: the slow fit on any thread, then one edit."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from napari_leafseg.editing.albums import Listed, ListedEntry, ListedFile
from napari_leafseg.editing.document import Document
from napari_leafseg.editing.runs import frame_to_start
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import labels_folder
from napari_leafseg.io.imaging.folders import ImageFile
from napari_leafseg.io.imaging.images import as_labels
from napari_leafseg.io.imaging.labels import count_frames, label_frames
from napari_leafseg.io.imaging.matching import match_by_stem
from napari_leafseg.leaves import Frame
from napari_leafseg.merging import lay_over
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent

type Annotated = Path | np.ndarray | Sequence[np.ndarray]
"""A grey, palette or colour label file, an (H, W) array of ids, or (N, 2) outlines."""


def read_leaves(document: Document, source: Annotated, model: Model) -> Frame:
    """Return the leaves of an annotation, with exactly its pixels. Call it off the UI thread."""
    name = str(source) if isinstance(source, Path) else "The layer"
    if isinstance(source, Path):
        source = _labels_in(source, document.position)
    elif isinstance(source, np.ndarray):
        source = as_labels(source, Path(name))
    if isinstance(source, np.ndarray) and source.shape != document.frame.shape:
        (height, width), (rows, columns) = source.shape, document.frame.shape
        raise LeafsegError(
            f"{name} is {width} x {height} pixels, but {document.picture.name} is "
            f"{columns} x {rows}."
        )
    if not (source.any() if isinstance(source, np.ndarray) else len(source)):
        raise LeafsegError(f"{name} has no leaves to import.")
    return frame_to_start(source, document.frame.shape, model)


def import_leaves(document: Document, given: Frame) -> None:
    """Make what `read_leaves` returned leaves that a person set, in place of those they cover."""
    # Frame after frame of her own tracks must keep the ids that tie them together.
    is_track = document.position is not None and not document.frame.leaves
    document.apply("import", lambda frame, ids: lay_over(frame, given, ids, keep_ids=is_track))


def read_folder(
    album: Sequence[Listed],
    folder: Path,
    session: Session,
    model: Model,
    progress: Progress = silent,
) -> tuple[list[tuple[Document, Frame]], list[str]]:
    """Read the label files that have the stems of an album's stills. Call it off the UI thread.

    Returns the arguments for `import_leaves`, and a sentence for each file that cannot be used.
    """
    stills = {
        ImageFile(path, item.name): item
        for item in album
        if isinstance(item, ListedFile | ListedEntry)
        and (path := item.path if isinstance(item, ListedFile) else item.entry.path)
    }
    matches = match_by_stem(list(stills), labels_folder(folder), "label")
    matches = {image: file for image, file in matches.items() if image.resolve() != file.resolve()}
    if not matches:
        raise LeafsegError(f"No file in {folder} has the name of an open image.")
    read, failures = [], []
    for done, (image, item) in enumerate(stills.items()):
        progress(done / len(stills))
        if file := matches.get(image.path):
            try:
                document = session.document(item.load(session)[1])
                read.append((document, read_leaves(document, file, model)))
            except LeafsegError as error:
                failures.append(str(error))
    return read, failures


def _labels_in(file: Path, position: int | None) -> np.ndarray:
    count = count_frames(file)
    if count > 1 and (position is None or position >= count):
        raise LeafsegError(f"{file} is a stack of {count} frames, and this image is none of them.")
    with closing(label_frames(file)) as frames:
        return next(islice(frames, position if count > 1 else 0, None))
