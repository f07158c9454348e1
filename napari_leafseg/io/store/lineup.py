"""Which of a project's time-lapses has which frames, when files come, go or are grouped anew."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count
from typing import NamedTuple

from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Exclusion
from napari_leafseg.merging import has_corrections, pair_off


class Slot(NamedTuple):
    """A frame that a series is to have."""

    image: int
    page: int | None
    time: str | None


class Lineup(NamedTuple):
    name: str
    slots: Sequence[Slot]
    shape: tuple[int, ...]


def line_up(
    project: Project, lineups: Sequence[Lineup], unwanted: Collection[int], rename: bool
) -> list[int]:
    """Give each lineup the series that has most of its images, or a new one, and return their ids.

    Other series lose these images and the `unwanted` ones, so that none is measured twice.
    """
    places = {slot.image: index for index, each in enumerate(lineups) for slot in each.slots}
    with project.transaction() as db:
        names = dict(db.execute("SELECT id, name FROM series WHERE is_sequence"))
        held: dict[int, list[Slot]] = defaultdict(list)
        for series, *slot in db.execute(
            "SELECT series, image, page, time FROM frames JOIN series ON series=series.id "
            "WHERE is_sequence AND position >= 0 ORDER BY position"
        ):
            held[series].append(Slot(*slot))
        shared = Counter(
            (places[slot.image], series)
            for series, slots in held.items()
            for slot in slots
            if slot.image in places
        )
        known = pair_off(
            (-number - (names[series] == lineups[index].name) / 2, index, series)
            for (index, series), number in shared.items()
        )
        taken, leaving, ids = set(), [], []
        for series in held.keys() - known.values():
            rest = [x for x in held[series] if x.image not in places and x.image not in unwanted]
            if len(rest) < len(held[series]):
                leaving += _arrange(project, series, Lineup("", rest, ()))
            if rest:
                taken.add(names[series])
        query = (
            "SELECT name, image FROM series JOIN frames ON series=series.id WHERE NOT is_sequence"
        )
        taken |= {name for name, image in db.execute(query) if image not in places}
        for index, lineup in enumerate(lineups):
            query = "INSERT INTO series (name, is_sequence) VALUES ('', 1)"
            ids.append(known.get(index) or db.execute(query).lastrowid or 0)
            if rename or index not in known:
                numbered = (f"{lineup.name} ({number})" for number in count(2))
                taken.add(name := next(x for x in chain([lineup.name], numbered) if x not in taken))
                db.execute("UPDATE series SET name=? WHERE id=?", (name, ids[-1]))
            leaving += _arrange(project, ids[-1], lineup)
        for frame_id in leaving:
            if has_corrections(project.read_frame(frame_id)):
                project.mark_stale(frame_id)
            else:
                forget_frame(project, frame_id)
        return ids


def forget_frame(project: Project, frame_id: int) -> None:
    """Delete a frame, with its image and its series if it was their last."""
    with project.transaction() as db:
        db.execute("DELETE FROM leaves WHERE frame=?", (frame_id,))
        db.execute("DELETE FROM plants WHERE frame=?", (frame_id,))
        query = "DELETE FROM frames WHERE id=? RETURNING image, series"
        (keys,) = db.execute(query, (frame_id,)).fetchall()
        for table, column, key in zip(("images", "series"), ("image", "series"), keys, strict=True):
            unused = f"NOT EXISTS (SELECT 1 FROM frames WHERE {column}=?)"
            db.execute(f"DELETE FROM {table} WHERE id=? AND {unused}", (key, key))


def _arrange(project: Project, series: int, lineup: Lineup) -> list[int]:
    """Give a series exactly these frames. Return those that left, now at negative positions."""
    with project.transaction() as db:
        query = "SELECT image, page, id FROM frames WHERE series=?"
        known = {(image, page): id_ for image, page, id_ in db.execute(query, (series,))}
        wanted = {(slot.image, slot.page) for slot in lineup.slots}
        _hand_on_exclusions(project, series, {known[key] for key in known.keys() - wanted})
        db.execute("UPDATE frames SET position=-id WHERE series=?", (series,))
        for position, (image, page, time) in enumerate(lineup.slots):
            if frame_id := known.pop((image, page), None):
                query = "UPDATE frames SET position=?, time=? WHERE id=?"
                db.execute(query, (position, time, frame_id))
            else:
                db.execute(
                    "INSERT INTO frames (series, position, time, image, page, height, width) "
                    "VALUES (?,?,?,?,?,?,?)",
                    (series, position, time, image, page, *lineup.shape[:2]),
                )
        return list(known.values())


def _hand_on_exclusions(project: Project, series: int, leaving: set[int]) -> None:
    """What a frame excluded onwards stays excluded when that frame leaves its sequence."""
    exclusions, handed = project.exclusions(series), list[Exclusion]()
    for entry in project.series_entries(series) if leaving and exclusions else ():
        own = exclusions.get(entry.position, ())
        if entry.id in leaving:
            handed += [each for each in own if each.onwards]
        elif handed:
            project.write_exclusions(entry.id, [*handed, *own])
            handed = []
