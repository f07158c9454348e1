"""The list of published files, which tells ours from those that a person made or edited."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import file_hash, replacing
from napari_leafseg.io.publishing.choices import (
    FIGURES,
    MOVIES,
    NOTHING,
    REPORT,
    WORKBOOK,
    Chart,
    Publication,
)

LEDGER = "published.json"

_PUBLISHED = re.compile(rf"{REPORT}|{WORKBOOK}|({FIGURES}|{MOVIES})/[^/\\:]+\.\w+")
_DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, LeafsegError


class Ledger:
    """An output folder's `published.json`. A file is listed there before it exists."""

    def __init__(self, out_dir: Path) -> None:
        self.folder = out_dir
        self.publication = NOTHING
        self.drawn: dict[Chart, tuple[str, ...]] = {}
        """The figure files that were written, since the withdrawal, for each chart asked for."""
        self._hashes: dict[str, str] = {}
        self._sources: dict[str, str] = {}
        path = out_dir / LEDGER
        if path.is_file():
            try:
                saved = json.loads(path.read_bytes())
                self.publication = Publication.from_json(saved["publication"])
                self._hashes = {x: h for x, h in saved["files"].items() if _PUBLISHED.fullmatch(x)}
                self._sources = dict(saved["sources"])
                self._forget_deleted({Chart.from_json(x): names for x, names in saved["drawn"]})
            except _DAMAGE as error:
                raise LeafsegError(
                    f"{path} is damaged, so the figures, workbook and report beside it cannot be "
                    "kept up to date. Remove it and them, or export to another folder."
                ) from error

    def _forget_deleted(self, drawn: dict[Chart, list[str]]) -> None:
        """Deleting a figure's files is how a person says that it is no longer wanted."""
        gone = [x for x in drawn if not any((self.folder / name).exists() for name in drawn[x])]
        charts = tuple(chart for chart in self.publication.charts if chart not in gone)
        self.publication = replace(self.publication, charts=charts)

    def withdraw(self) -> list[str]:
        """Take every published file out of sight. Returns a sentence for each edited one.

        An edited file gets a new name. One with a `source` is slow to make, so it is only hidden.
        """
        notes = []
        self._save()
        for name, published in self._hashes.items():
            path = self.folder / name
            if not path.is_file():
                continue
            try:
                if file_hash(path) != published:
                    kept = path.rename(_free_name(path))
                    notes.append(
                        f"{path} was edited, so it is kept as '{kept.name}', "
                        "which will not follow corrections."
                    )
                elif name in self._sources:
                    path.replace(_hidden(path))
                else:
                    path.unlink()
            except OSError as error:
                raise LeafsegError(
                    f"Cannot replace {path}: {error.strerror}. "
                    "If another program has it open, close it there."
                ) from error
        return notes

    def restore(self, name: str, source: str) -> bool:
        """Bring back a withdrawn file if it was made from the same `source`, a digest."""
        path = self.folder / name
        if self._sources.get(name) == source and not path.exists():
            with suppress(OSError):
                _hidden(path).rename(path)
                return True
        return False

    @contextmanager
    def writing(self, name: str, source: str = "") -> Iterator[Path]:
        """Yield a temporary path, which becomes the file `name` if the block succeeds."""
        path = self.folder / name
        if path.exists():
            raise LeafsegError(
                f"{path} is not a result of LeafSeg, so it was not replaced. "
                "Move it, or export to another folder."
            )
        with replacing(path) as temporary:
            yield temporary
            _hidden(path).unlink(missing_ok=True)
            self._hashes[name] = file_hash(temporary)
            if source:
                self._sources[name] = source
            self._save()

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as path:
            path.write_bytes(content)

    def tidy(self) -> None:
        """Forget the files that were not published again."""
        for name in list(self._hashes):
            path = self.folder / name
            if not path.exists():
                del self._hashes[name]
                self._sources.pop(name, None)
                with suppress(OSError):
                    _hidden(path).unlink(missing_ok=True)
                    if path.parent != self.folder:
                        path.parent.rmdir()  # if it is empty
        self._save()

    def _save(self) -> None:
        path = self.folder / LEDGER
        if self.publication.is_empty and not path.exists():
            return
        saved = {
            "publication": asdict(self.publication),
            "drawn": [(asdict(chart), names) for chart, names in self.drawn.items()],
            "files": self._hashes,
            "sources": self._sources,
        }
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(saved, indent=2) + "\n", encoding="utf-8")


def _hidden(path: Path) -> Path:
    return path.with_name(f".{path.name}.withdrawn")


def _free_name(path: Path) -> Path:
    numbers = (f" {number}" if number > 1 else "" for number in count(1))
    names = (path.with_stem(f"{path.stem} (edited, not updated{x})") for x in numbers)
    return next(name for name in names if not name.exists())
