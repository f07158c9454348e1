"""Finding the mask or label image that belongs to an image, by the stem of its name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.folders import ImageFile, list_folders, list_pictures
from napari_leafseg.io.imaging.images import SUFFIXES
from napari_leafseg.io.imaging.matrices import TEXT_SUFFIXES


def stem_of(name: str) -> str:
    """Return a relative path without its image suffix."""
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in SUFFIXES | TEXT_SUFFIXES else name


def pictures_below(folder: Path) -> Iterator[ImageFile]:
    """Yield every picture in a folder and its subfolders, annotations included."""
    yield from (ImageFile(path, path.name) for path in list_pictures(folder))
    for child in list_folders(folder):
        yield from (ImageFile(path, f"{child.name}/{name}") for path, name in pictures_below(child))


def match_by_stem(images: Sequence[ImageFile], folder: Path, tag: str) -> dict[Path, Path]:
    """Return the file in `folder` for each image path that has one.

    It has the image's stem, in the same subfolder or, where no other image has that stem, at the
    top. CVPPP's `x_rgb` and `x_label` also match `x_<tag>`. Two equal matches are an error.
    """
    candidates: dict[str, list[Path]] = {}
    for path, name in pictures_below(folder):
        candidates.setdefault(_key(stem_of(name)), []).append(path)
    uses = Counter(_key(image.path.stem) for image in images)
    matches = {}
    for path, name in images:
        stems = [name, stem_of(name), *([path.stem] if uses[_key(path.stem)] == 1 else [])]
        parts = [stem.rpartition("_") for stem in stems]
        tagged = [f"{base}_{tag}" for base, _, kind in parts if kind in ("rgb", "label")]
        for stem in tagged + stems:
            found = candidates.get(_key(stem), [])
            found = [x for x in found if x.stem == PurePosixPath(stem).name] or found
            if len(found) > 1:
                raise LeafsegError(f"Both {found[0]} and {found[1]} match {name}. Remove one.")
            if found:
                matches[path] = found[0]
                break
    return matches


def _key(stem: str) -> str:
    """macOS spells an accent as its own character, and Windows ignores case."""
    return normalize("NFC", stem).casefold()
