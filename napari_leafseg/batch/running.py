"""The one path from files to results, for stills and time-lapses, the window and the commands."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path

from napari_leafseg.batch.jobs import Batch, Job, Piece
from napari_leafseg.batch.stills import StillsJob
from napari_leafseg.batch.work import Stills, TimeLapses
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.sheets import Sheet, save_sheet
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.files import recent_file_hash, remove_unfinished
from napari_leafseg.io.imaging.folders import OUTPUT_FOLDERS, PROJECT_NAME
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.models import default_model, model_from_bytes, model_to_bytes
from napari_leafseg.io.output.output_folder import MEASURED, earlier_run
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.report import Report
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.pot_finding import set_layouts
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame
from napari_leafseg.merging import has_corrections
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, Rising, silent, stage, stages
from napari_leafseg.traits.scale import Scale
from napari_leafseg.traits.temperatures import Measuring
from napari_leafseg.workers.choice import Workers
from napari_leafseg.workers.pools import Pool
from napari_leafseg.workers.tasks import Ended

_ENTERING = 0.01  # of the time
# The time that each step takes for an image, where finding its leaves takes 1.
_PLACING, _EXPORTING, _PUBLISHING = 0.03, 0.15, 0.15


def run_batch(
    work: Stills | TimeLapses,
    out_dir: Path | None,
    *,
    project: Project | None = None,
    model: Model | None = None,
    thermal: Thermal | None = None,
    measuring: Measuring | None = None,
    sheet: Sheet | None = None,
    pots: str | None = None,
    scale: Scale | None = None,
    publication: Publication | None = None,
    workers: Workers | None = None,
    saving: Callable[[Entry], AbstractContextManager[object]] = nullcontext,
    on_frame: Callable[[Entry, Frame], None] = lambda entry, frame: None,
    progress: Progress = silent,
) -> Report:
    """Find the leaves of `work`, place pots and scale, and export the project into `out_dir`.

    The project is that of `out_dir`, or the open `project`, which needs no `out_dir`. Its
    corrections are kept, and so is every result that is up to date: the same call goes on after a
    kill or a `Cancelled`. A file that fails does not stop the others.

    Where `thermal`, `measuring`, `sheet`, `pots` or `scale` is None, the project's own holds.
    `pots` is "auto", "none" or a size such as "4x5". Each frame is saved inside `saving(entry)`,
    and then passed to `on_frame`.
    """
    if not (path := project.path if project else out_dir and out_dir / PROJECT_NAME):
        raise LeafsegError("Give a folder for the results, or an open project.")
    if out_dir:
        earlier_run(out_dir)
    model, progress = model or default_model(), Rising(progress)
    with ExitStack() as stack:
        if project is None and path.exists():
            project = stack.enter_context(Project(path))
        job: Job
        if isinstance(work, Stills):
            job = StillsJob(work, thermal, out_dir)
        else:
            from napari_leafseg.batch.lapses import LapsesJob  # Stills start sooner without it.

            job, sheet = LapsesJob(work, thermal, model, project), sheet or work.sheet
        project = project or stack.enter_context(Project(path, create=True))
        if sheet:
            save_sheet(project, sheet)

        packed, name, report = model_to_bytes(model), model.provenance["name"], Report(path)
        key = project.store_model(packed, name)
        batch = Batch(project, model, key, measuring, saving, on_frame, report)
        pieces = job.enter(batch, stage(progress, 0, _ENTERING))
        left = sum(piece.images for piece in pieces)
        every = left + report.kept
        writing = (_EXPORTING + _PUBLISHING * bool(publication)) * bool(out_dir)
        finding, placing, exporting = stages(
            stage(progress, _ENTERING, 1), left, every * _PLACING, every * writing
        )
        finders, pool = stack.enter_context(
            (workers or Workers()).pools(
                model,
                partial(model_from_bytes, packed, name),
                progress.again,
                images=left + int(report.kept * writing),
                tasks=len(pieces),
                memory=job.memory(),
            )
        )
        _do(job, pieces, finders, finding)
        _retire_outdated(project, job)
        report.warn(
            set_layouts(
                project, job.series_ids, pots=pots, scale=scale, spread=pool.map, progress=placing
            )
        )
        job.conclude()
        if out_dir:
            problems = export_project(
                project,
                out_dir,
                exporting,
                only_changes=True,
                spread=pool.map,
                publication=publication,
            )
            report.warn([*problems, *earlier_run(out_dir)["warnings"]])
            if path.parent.samefile(out_dir):  # Its lock keeps other batches from writing there.
                remove_unfinished(out_dir, (*OUTPUT_FOLDERS, MEASURED))
        progress(1.0)
    return report


def _do(job: Job, pieces: Sequence[Piece], pool: Pool, progress: Progress) -> None:
    total, done = sum(piece.images for piece in pieces), 0
    under_way: dict[int, float] = {}

    def advance(index: int, fraction: float) -> None:
        under_way[index] = fraction * pieces[index].images
        progress((done + sum(under_way.values())) / total)

    for index, result in pool.run((piece.task for piece in pieces), advance):
        if isinstance(result, Ended):
            job.end(index, result.error)
            advance(index, 1.0)
            done += pieces[index].images
            del under_way[index]
        else:
            job.take(index, result)


def _retire_outdated(project: Project, job: Job) -> None:
    """Mark the earlier results of files that failed now, have changed, or are gone."""
    done, failed = set(job.series_ids), {path.resolve() for path in job.failed}
    for entry in project.entries_where("state = ? AND path NOT NULL", State.SEGMENTED):
        if entry.series_id not in done and _is_outdated(project, entry, failed, job.root):
            project.mark_stale(entry.id)


def _is_outdated(project: Project, entry: Entry, failed: set[Path], root: Path | None) -> bool:
    assert entry.path
    if entry.path in failed and entry.in_sequence == (root is not None):
        return True
    try:
        return recent_file_hash(entry.path) != entry.hash
    except LeafsegError:
        # Another folder's time-lapse may well have gone to an archive.
        covered = not entry.in_sequence or (root and entry.path.is_relative_to(root.resolve()))
        return bool(covered) and not has_corrections(project.read_frame(entry.id))
