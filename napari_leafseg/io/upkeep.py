"""Keeping the tables that lie beside a project up with its corrections."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.imaging.folders import PROJECT_NAME, TABLES
from napari_leafseg.io.output.output_folder import earlier_run, had_temperatures
from napari_leafseg.io.output.stamps import project_stamp
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.relocating import missing_images
from napari_leafseg.progress import Progress, silent


def tables_lag(project: Project) -> bool:
    """Return whether there are tables beside the project that do not say what it says now."""
    record = _record_beside(project)
    return bool(record) and not (record["complete"] and record["stamp"] == project_stamp(project))


def tables_are_current(project: Project) -> bool:
    return bool(_record_beside(project)) and not tables_lag(project)


def update_tables(project: Project, progress: Progress = silent) -> list[str]:
    """Rewrite the tables if they lag, with the labels and overlays of the frames that changed.

    Returns sentences for the user. A file that cannot be replaced raises `LeafsegError`.
    """
    if not tables_lag(project):
        return []
    folder, thermal = project.path.parent, had_temperatures(_record_beside(project))
    if missing := [entry for entry in missing_images(project) if entry.series in thermal]:
        raise LeafsegError(
            f"The tables in {folder} are out of date. They were not rewritten, because their "
            f"temperatures need {missing[0].path}, which is missing."
        )
    problems = export_project(project, folder, progress, only_changes=True)
    return problems + [
        f"{path} is open in another program, which still shows the old numbers. "
        "Close it there without saving, and open it again."
        for path in (folder / name for name in TABLES)
        if _is_in_a_spreadsheet(path)
    ]


def _record_beside(project: Project) -> dict[str, Any]:
    if project.path.name == PROJECT_NAME:
        with suppress(LeafsegError):  # Those are somebody else's tables.
            if record := earlier_run(project.path.parent):
                return {"complete": False, "stamp": ""} | record
    return {}


def _is_in_a_spreadsheet(path: Path) -> bool:
    """Outside Windows an open file can be replaced, and only these owner files tell of it."""
    owner_files = f".~lock.{path.name}#", f"~${path.name}"
    return any(path.with_name(name).exists() for name in owner_files)
