"""What a batch of stills and a batch of time-lapses have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.report import Report
from napari_leafseg.io.store.database import ProjectError
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame
from napari_leafseg.model import Model
from napari_leafseg.progress import Cancelled, Progress
from napari_leafseg.traits.temperatures import Measuring
from napari_leafseg.workers.tasks import Task

BYTES_FOR_A_PIXEL = 40


@dataclass(frozen=True, eq=False)
class Batch:
    """Where a job's results go, and how. Only the calling thread writes; workers return results."""

    project: Project
    model: Model
    model_key: str
    measuring: Measuring | None
    saving: Callable[[Entry], AbstractContextManager[object]]
    on_frame: Callable[[Entry, Frame], None]
    report: Report

    def settle_measuring(self, series_id: int) -> None:
        """Give a series this batch's settings. It keeps its references and logger if they lack."""
        if self.measuring:
            earlier = self.project.series(series_id).measuring
            self.project.update_series(
                series_id, measuring=self.measuring.or_comparisons_of(earlier)
            )

    def note_other_model(self, entry: Entry) -> None:
        """Say so if a result that is to be redone came from another model."""
        if entry.run and entry.run.model not in ("", self.model_key):
            old = self.project.model_names()[entry.run.model]
            self.report.note(
                f'The results of the earlier model "{old}" are replaced by those of '
                f'"{self.model.provenance["name"]}". Corrections are kept.'
            )


@contextmanager
def on_failure(fail: Callable[[Exception], None]) -> Iterator[None]:
    """Whatever is wrong with one image or series, the others are done."""
    try:
        yield
    except Cancelled, ProjectError:
        raise
    except Exception as error:
        fail(error)


def given_settings(thermal: Thermal) -> set[str]:
    """Return the names of the thermal settings that a person gave. Each run replaces them."""
    values = vars(thermal.conditions) | {"unit": thermal.unit, "scale": thermal.scale}
    return {name for name, value in values.items() if value is not None}


def dropped_settings(earlier: set[str], now: set[str]) -> list[str]:
    """Return a warning if a run lacks settings that the one before it had."""
    if not (dropped := earlier - now):
        return []
    return [
        "The earlier run had settings that this one lacks, so no frame has them now: "
        f"{', '.join(sorted(dropped))}. To keep them, give them again."
    ]


class Piece(NamedTuple):
    task: Task
    """It takes the model."""
    images: int


class Job(ABC):
    """Its constructor finds the files and refuses mistakes, before anything is written."""

    def __init__(self) -> None:
        self.series_ids: list[int] = []
        """The series that it has results for."""
        self.failed: set[Path] = set()
        """Files whose earlier results no longer hold."""
        self.root: Path | None = None
        """The folder whose time-lapses it covers, all of them."""

    @abstractmethod
    def memory(self) -> int:
        """Return about how many bytes a process needs for the largest piece."""

    @abstractmethod
    def enter(self, batch: Batch, progress: Progress) -> list[Piece]:
        """Compare the files with the project, and return the work that is left."""

    @abstractmethod
    def take(self, index: int, result: Any) -> None:
        """Save one result of a piece."""

    @abstractmethod
    def end(self, index: int, error: LeafsegError | None) -> None:
        """Note that a piece has no more results."""

    @abstractmethod
    def conclude(self) -> None:
        """Complete the report, once the series have their pots and scale."""
