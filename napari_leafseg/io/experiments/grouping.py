"""From a folder to a plan of its series, with the choices that its project remembers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any

from napari_leafseg.io.experiments.plans import Plan
from napari_leafseg.io.experiments.sheets import Sheet, load_sheet
from napari_leafseg.io.imaging.folders import ImageFile
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.store.project import Project, stored_path
from napari_leafseg.io.timelapse.choices import PLAN_KEY, By, Choices
from napari_leafseg.io.timelapse.surveys import Survey, survey
from napari_leafseg.io.timelapse.timelines import if_set, timeline
from napari_leafseg.io.timelapse.times import as_text, read_header
from napari_leafseg.progress import Progress, silent

_MARKS = 12


def plan_series(
    paths: Sequence[Path],
    choices: Choices | None = None,
    *,
    project: Path | Project | None = None,
    sheet: Sheet | None = None,
    exclude: Iterable[Path] = (),
    progress: Progress = silent,
) -> Plan:
    """Group the images of folders, files and stacks into series. Nothing is written.

    The choices and the sheet that `project` has saved hold, unless others are given.
    """
    found = survey(paths, exclude, progress)
    saved, saved_sheet = Choices(), None
    if isinstance(project, Project):
        saved, saved_sheet = _saved(project, found), load_sheet(project)
    elif project and project.exists():
        with Project(project, read_only=True) as opened:
            saved, saved_sheet = _saved(opened, found), load_sheet(opened)
    sheet = sheet or saved_sheet
    if saved.by is By.SHEET and not (sheet and sheet.names_series_of_images):
        saved = saved.changed(by=By.AUTO)
    return Plan(found, (choices or Choices()).over(saved)).with_sheet(sheet)


def save_plan(project: Project, plan: Plan) -> None:
    """Remember a plan's choices and fixes, for when its folder has more days."""
    choices = plan.choices
    if plan.by is By.ORDER:  # or new days could change the number of series
        choices = choices.changed(order=plan.order)
    files = [*plan.survey.files, *plan.survey.stacks]
    own = {
        "root": stored_path(plan.root.resolve(), project.path.parent),
        "marks": _sizes(files[:: ceil(len(files) / _MARKS)]),
        "choices": choices.packed(),
    }
    with project.transaction():
        others = [x for x in project.setting(PLAN_KEY, []) if not _is_for(project, x, plan.survey)]
        project.update_settings(**{PLAN_KEY: [*others, own]})


def still_times(
    files: Sequence[ImageFile], choices: Choices | None = None
) -> dict[Path, str | None]:
    """Return the times of images that form no series. A doubt raises `Unanswered`."""
    choices = choices or Choices()
    captured = [read_header(file.path).captured for file in files]
    found = timeline([file.name for file in files], captured, choices.times, choices.date_order)
    if found.questions:
        raise Unanswered(found.questions)
    return {file.path: as_text(if_set(time)) for file, time in zip(files, found.times, strict=True)}


def _saved(project: Project, found: Survey) -> Choices:
    for each in project.setting(PLAN_KEY, []):
        if _is_for(project, each, found):
            return Choices.unpacked(each["choices"])
    return Choices()


def _is_for(project: Project, saved: dict[str, Any], found: Survey) -> bool:
    """A folder that was moved or renamed is known by some of its files."""
    root = project.located(saved["root"])
    if root.exists():
        return root.samefile(found.root)
    marks = saved["marks"]
    sizes = _sizes(file for file in (*found.files, *found.stacks) if file.name in marks)
    return sum(marks[name] == size for name, size in sizes.items()) > len(sizes) / 2


def _sizes(files: Iterable[ImageFile]) -> dict[str, int]:
    sizes = {}
    for file in files:
        with suppress(OSError):  # it is reported when it is read
            sizes[file.name] = file.path.stat().st_size
    return sizes
