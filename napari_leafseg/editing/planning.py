"""A folder's plan of series while a person fixes it. Each fix is saved, and can be undone."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from napari_leafseg.editing.places import existing_place, places_for_file
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.grouping import plan_series, save_plan
from napari_leafseg.io.experiments.plans import NO_TIME, Plan
from napari_leafseg.io.experiments.rounds import Shot
from napari_leafseg.io.experiments.sheet_files import WORKBOOK_SUFFIXES
from napari_leafseg.io.experiments.sheets import load_sheet, read_sheet, save_sheet
from napari_leafseg.io.imaging.folders import PROJECT_NAME, TABLES, list_files, natural_key
from napari_leafseg.io.imaging.matrices import TEXT_SUFFIXES
from napari_leafseg.io.publishing.choices import WORKBOOK
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.times import as_text
from napari_leafseg.progress import Progress, silent

LEFT_OUT = ""
"""In place of a series' name."""
_TABLES_TRIED, _SHEETS_OFFERED = 8, 2


@dataclass(frozen=True)
class Board:
    """A plan as rows of series against columns of days. The last row is `LEFT_OUT`."""

    rows: tuple[str, ...] = ()
    days: tuple[str, ...] = ()
    cells: dict[tuple[str, str], list[Shot]] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan) -> Board:
        cells = defaultdict(list)
        for (series, day), shots in plan.cells().items():
            cells[series, plan.days[day]] = shots
        for shot, _ in plan.left_out:
            cells[LEFT_OUT, f"{shot.time:%Y-%m-%d}" if shot.time else NO_TIME].append(shot)
        days = sorted({day for _, day in cells}, key=natural_key)
        return cls((*(series.name for series in plan.series), LEFT_OUT), tuple(days), cells)

    def shots(self, row: int, column: int) -> list[Shot]:
        return self.cells.get((self.rows[row], self.days[column]), [])


class Planning:
    """Making one reads every file's header, so do it off the UI thread. That writes nothing."""

    def __init__(self, folder: Path, session: Session, progress: Progress = silent) -> None:
        self.folder, self._session = folder.resolve(), session
        self.places = places_for_file(self.folder, self.folder)
        self.plan = plan_series([self.folder], project=self._place, progress=progress)
        self._done: list[Plan] = []
        self._undone: list[Plan] = []
        self._saved: dict[tuple[Path | None, str], tuple[str | None, State]] = {}
        self.other_projects = [
            f"{parent.name} has a project of its own, whose corrections are no part of this one."
            for parent in sorted({file.path.parent for file in self.plan.survey.files})
            if parent != self.folder and (parent / PROJECT_NAME).exists()
        ]
        self.sheet_files = _sheets_in(self.folder, self.plan)
        self.look_at_project()

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    @property
    def is_experiment(self) -> bool:
        """Whether the images show the same plants again, as far as names and times tell."""
        plan = self.plan
        timed = [{x.time.date() for x in series.shots if x.time} for series in plan.series]
        repeated = sum(len(series.shots) > 1 for series in plan.series)
        numbered = len(plan.days) > 1 and plan.days[0].startswith("Day")
        has_dates = any(question.key == "date_order" for question in plan.questions)
        over_days = numbered or has_dates or any(len(days) > 1 for days in timed)
        return over_days or repeated > max(1, len(plan.series) / 2)

    @property
    def has_series(self) -> bool:
        """Whether some of it was tracked."""
        return bool(self._saved)

    @property
    def to_do(self) -> int:
        """How many images the project lacks, or has in another series or at another time."""
        placed = {path for path, _ in self._saved}
        count = sum(shot.path.resolve() in placed for shot, _ in self.plan.left_out)
        for series in self.plan.series:
            for shot in series.shots:
                time, state = self._saved.get((shot.path.resolve(), series.name), (None, None))
                count += state is not State.SEGMENTED or (
                    not series.is_stack and time != as_text(shot.time)
                )
        return count

    def look_at_project(self) -> None:
        """Take in its frames, and its sample sheet, which may be changed elsewhere."""
        if place := self._place:
            with self._session.reading(place) as store:
                sheet = load_sheet(store)
                entries = store.entries_where("is_sequence AND position>=0")
            self._saved = {(x.path, x.series): (x.time, x.state) for x in entries}
            if sheet != self.plan.sheet:
                self.plan, self._done, self._undone = self.plan.with_sheet(sheet), [], []

    def store(self) -> Project:
        """Return the project, which is made if there is none."""
        return self._session.project_at(self.places).store

    def change(self, plan: Plan) -> None:
        self._done.append(self._save(plan))
        self._undone.clear()

    def undo(self) -> None:
        if self._done:
            self._undone.append(self._save(self._done[-1]))
            self._done.pop()

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._save(self._undone[-1]))
            self._undone.pop()

    @property
    def _place(self) -> Path | None:
        return existing_place(self.places)

    def _save(self, plan: Plan) -> Plan:
        """Return the plan that it replaces."""
        store, old = self.store(), self.plan
        with store.transaction():
            save_plan(store, plan)
            if plan.sheet != old.sheet:
                save_sheet(store, plan.sheet)
        self.plan = plan
        return old


def _sheets_in(folder: Path, plan: Plan) -> list[Path]:
    """They are only offered: one may be out of date, and a wrong genotype is worse than none."""
    frames, ours = {file.path for file in plan.survey.files}, {*TABLES, WORKBOOK}
    tables = list_files(folder, TEXT_SUFFIXES.union(WORKBOOK_SUFFIXES))
    others = [path for path in tables if path not in frames and path.name not in ours]
    return list(islice(filter(_is_sheet, others[:_TABLES_TRIED]), _SHEETS_OFFERED))


def _is_sheet(path: Path) -> bool:
    try:
        return bool(read_sheet(path).columns)
    except LeafsegError as error:
        return isinstance(error, Unanswered)
