"""An export of a project that a window has open."""

from pathlib import Path

from napari_leafseg.io.exports import export_project
from napari_leafseg.io.output.output_folder import earlier_run
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.store.project import Project
from napari_leafseg.progress import Progress, Rising
from napari_leafseg.workers.choice import Workers

_EXPORTS_FOR_AN_IMAGE = 4  # take about as long as finding its leaves


def export_all(path: Path, folder: Path, publication: Publication, progress: Progress) -> list[str]:
    """Write what has changed, on all cores, and return the problems and warnings."""
    rising = Rising(progress)
    with Project(path, read_only=True) as store:  # She may close hers meanwhile.
        work = len(store.entries()) // _EXPORTS_FOR_AN_IMAGE
        with Workers().pools(None, tuple, rising.again, images=work, tasks=0) as (_, pool):
            problems = export_project(
                store, folder, rising, only_changes=True, spread=pool.map, publication=publication
            )
    return [*problems, *earlier_run(folder)["warnings"]]
