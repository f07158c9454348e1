"""A tracked frame takes over what a person did to its image as a still, or in another series."""

from dataclasses import replace

from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.layouts import read_layout, write_layout
from napari_leafseg.io.store.lineup import forget_frame
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.ranks import save_ranks, saved_ranks
from napari_leafseg.leaves import Frame
from napari_leafseg.merging import TrackMerger, has_corrections

_FORMER = (
    "image = (SELECT image FROM frames WHERE id=?) AND page IS ? "
    "AND (NOT is_sequence OR position < 0)"
)


def take_over(project: Project, entry: Entry, found: Frame | None, merger: TrackMerger) -> None:
    """Move the corrections of the image's former frames into `entry`, and delete those frames.

    `found` is what tracking found there, or None if the image could not be read.
    """
    with project.transaction():
        for former in project.entries_where(_FORMER, entry.id, entry.page):
            hers, ranks = project.read_frame(former.id), saved_ranks(project, former.series_id)
            if not former.in_sequence:
                _take_layout(project, former, entry)
            if has_corrections(hers) or ranks:
                if found is None or found.shape != hers.shape:
                    project.mark_stale(former.id)  # until the image is as it was
                    continue
                current, next_ids = project.read_frame(entry.id), project.next_ids(entry.id)
                before = _frame_before(project, entry)
                frame, ids = merger.take_over(hers, current, found, next_ids, before)
                project.write_frame(entry.id, frame)
                taken = {ids[leaf]: rank for leaf, rank in ranks.items() if leaf in ids}
                save_ranks(project, entry.series_id, taken | saved_ranks(project, entry.series_id))
            forget_frame(project, former.id)


def _frame_before(project: Project, entry: Entry) -> Frame | None:
    place = entry.series_id, entry.position - 1, State.SEGMENTED
    before = project.entries_where("series=? AND position=? AND state=?", *place)
    return project.read_frame(before[0].id) if before else None


def _take_layout(project: Project, still: Entry, entry: Entry) -> None:
    """A layout names the image that it was set on, so it holds in any series that has it."""
    hers, layout = (read_layout(project, each.series_id) for each in (still, entry))
    if hers.grid and hers.grid.confirmed and not (layout.grid and layout.grid.confirmed):
        layout = replace(layout, grid=hers.grid, grid_image=hers.grid_image)
    if hers.scale and not layout.scale:
        layout = replace(layout, scale=hers.scale, scale_image=hers.scale_image)
    write_layout(project, entry.series_id, layout)
