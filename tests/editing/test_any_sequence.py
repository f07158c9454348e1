"""After any sequence of edits the file reopens equal, and undoing all restores the start."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from napari_leafseg import series
from napari_leafseg.editing import marks
from napari_leafseg.editing.arranging import bring_to_top, move_to_plant, place_transition
from napari_leafseg.editing.clicking import add_leaf
from napari_leafseg.editing.cutting import join_leaves, split_leaves
from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.dragging import Drag
from napari_leafseg.editing.following import Retracking, Tracking
from napari_leafseg.editing.footage import Footage
from napari_leafseg.editing.importing import import_leaves, read_leaves
from napari_leafseg.editing.lasso import lasso_leaf
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.review import accept_doubt, review_queue
from napari_leafseg.editing.runs import Segmentation
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.sight import Sight
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.sequences import array_sequence
from napari_leafseg.leaves import Target, Tracked

points = st.tuples(st.integers(-10, 110), st.integers(-10, 130))
inner = st.tuples(st.integers(10, 90), st.integers(20, 80))
strokes = st.lists(points | inner, min_size=2, max_size=6).map(lambda xs: np.array(xs, float))
picks = st.integers(0, 100)
FIELDS = "id", "plant", "depth", "confidence", "manual", "accepted", "renumbered"


def contents(frame):
    leaves = [
        (*(getattr(x, name) for name in FIELDS), x.outline.tobytes(), x.landmarks.tobytes())
        for x in sorted(frame.leaves, key=lambda leaf: leaf.id)
    ]
    said = frame.checked, frame.exclusions, frame.deleted_centres, frame.rejected.points.tobytes()
    return frame.plants, leaves, frame.labels().tobytes(), said


def keeps_her_work(before, after):
    if before.checked:
        assert contents(after) == contents(before)
    fixed = [replace(f, leaves=[x for x in f.leaves if x.is_fixed]) for f in (before, after)]
    assert contents(fixed[0])[1:] == contents(fixed[1])[1:]
    assert {plant for plant in before.plants if plant.manual} <= set(after.plants)
    assert {x.id for x in before.leaves if x.renumbered} == {
        x.id for x in after.leaves if x.renumbered
    }
    was, now = (f.labels()[tuple(before.rejected.points.T)] > 0 for f in (before, after))
    assert not (now & ~was).any()


@pytest.mark.parametrize("length", [1, 3], ids=["still", "time-lapse"])
def test_any_sequence_of_edits(frame, model, monkeypatch, length):
    frame = replace(frame, leaves=tuple(replace(x, confidence=0.3 * x.id) for x in frame.leaves))
    image = np.uint8([(70, 50, 30), (60, 140, 50), (80, 170, 60), (70, 150, 50)])[frame.labels()]
    sight = Sight(image, model)

    def track(images, model, *, start, **options):
        return (Tracked(start or frame) for _ in images)

    monkeypatch.setattr(series, "track", track)

    class Editing(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder, self.session = TemporaryDirectory(), Session()
            self.path = Path(self.folder.name) / "plant.leafseg"
            if length == 1:
                picture = Picture("a", frame.shape, (self.path,), image)
                self.documents = [self.session.document(picture)]
            else:
                footage = Footage(array_sequence([image] * length, "a"), (self.path,))
                self.lapse = TimeLapse(footage, self.session)
                self.documents = [self.lapse.document(at) for at in range(length)]
            for document in self.documents:
                document.commit("start", Snapshot(frame))
            self.document = self.documents[0]
            self.used = {leaf.id for leaf in frame.leaves}

        def frames(self):
            return [document.frame for document in self.documents]

        def leaves(self, pick):
            leaves = self.document.frame.leaves
            return [leaves[pick % len(leaves)]] if leaves else []

        def plants(self, pick):
            plants = self.document.frame.plants
            return [plants[pick % len(plants)].id] if plants else []

        def edit(self, action, *args, reuses_ids=False, **kwargs):
            before, last = self.frames(), self.document.next_undo
            try:
                action(*args, **kwargs)
            except LeafsegError:
                assert (self.frames(), self.document.next_undo) == (before, last)
            old, now = ({x.id for f in each for x in f.leaves} for each in (before, self.frames()))
            assert reuses_ids or not (now - old) & self.used
            self.used |= now

        def gesture(self, gesture):
            self.edit(self.document.apply, "gesture", gesture)

        @rule(pick=picks)
        def turn(self, pick):
            self.document = self.documents[pick % length]

        @rule(polygon=strokes)
        def draw(self, polygon):
            self.edit(self.document.edit_outlines, drawn=[polygon])

        @rule(pick=picks, vertex=picks, to=points)
        def move_a_vertex(self, pick, vertex, to):
            for leaf in self.leaves(pick):
                outline = leaf.outline.copy()
                outline[vertex % len(outline)] = to
                self.edit(self.document.edit_outlines, {leaf.id: outline})

        @rule(pick=picks)
        def delete(self, pick):
            self.edit(self.document.edit_outlines, deleted=[x.id for x in self.leaves(pick)])

        @rule(value=st.integers(0, 6), row=picks, column=picks, size=st.integers(1, 30))
        def paint(self, value, row, column, size):
            mask = np.zeros(frame.shape, bool)
            mask[row % 100 : row % 100 + size, column : column + size] = True
            expected, given = self.document.frame.labels(), {}
            painted = {value: Region.from_mask(mask)}
            self.edit(lambda: given.update(self.document.paint(painted, model)))
            expected[mask] = given[value]
            np.testing.assert_array_equal(self.document.frame.labels(), expected)

        @rule(to=points, pick=picks, kind=st.sampled_from(["moved", "added", "deleted"]))
        def change_a_centre(self, to, pick, kind):
            ids = self.plants(pick)
            change = {"moved": dict.fromkeys(ids, to), "added": [to], "deleted": ids}[kind]
            self.edit(self.document.edit_centres, **{kind: change})

        @rule(point=points)
        def click(self, point):
            self.gesture(lambda frame, ids: add_leaf(frame, point, ids, sight))

        @rule(stroke=strokes, pick=picks, anew=st.booleans())
        def lasso(self, stroke, pick, anew):
            leaf_id = None if anew else next((leaf.id for leaf in self.leaves(pick)), None)
            self.gesture(lambda frame, ids: lasso_leaf(frame, stroke, ids, sight, leaf_id))

        @rule(stroke=strokes)
        def split(self, stroke):
            self.gesture(lambda frame, ids: split_leaves(frame, stroke, ids, sight))

        @rule(stroke=strokes)
        def join(self, stroke):
            self.gesture(lambda frame, ids: join_leaves(frame, stroke, sight))

        @rule(pick=picks, other=picks, to=points, kind=st.integers(0, 3))
        def arrange(self, pick, other, to, kind):
            if not (leaves := self.leaves(pick)):
                return
            leaf, (plant,) = leaves[0], self.plants(other)
            grabbed = leaf.outline[other % len(leaf.outline)]
            gestures = [
                lambda f, _: Drag(f, leaf.id, grabbed, model).dropped_at(f, np.array(to)),
                lambda f, _: bring_to_top(f, leaf.id),
                lambda f, _: move_to_plant(f, leaf.id, plant, model),
                lambda f, _: place_transition(f, leaf.id, to),
            ]
            self.gesture(gestures[kind])

        @rule(pick=picks, new=st.none() | st.integers(0, 6), onwards=st.booleans())
        def renumber(self, pick, new, onwards):
            for leaf in self.leaves(pick):
                arguments = self.document, leaf.id, new
                self.edit(marks.renumber, *arguments, onwards=onwards, reuses_ids=True)

        @rule(pick=picks, accepted=st.booleans())
        def accept(self, pick, accepted):
            ids = [leaf.id for leaf in self.leaves(pick)]
            self.edit(marks.accept, self.document, ids, accepted=accepted)

        @rule()
        def accept_the_gravest_doubt(self):
            queue = review_queue(self.document.project)
            for doubt in queue[:1]:
                self.edit(accept_doubt, self.documents[doubt.entry.position], doubt)
                assert len(review_queue(self.document.project)) == len(queue) - 1

        @rule()
        def check_or_uncheck(self):
            self.edit(marks.set_checked, self.document, not self.document.frame.checked)

        @rule(kind=st.sampled_from(Target), pick=picks, out=st.booleans(), onwards=st.booleans())
        def exclude_or_include(self, kind, pick, out, onwards):
            ids = self.plants(pick) if kind is Target.PLANT else [x.id for x in self.leaves(pick)]
            action, reason = (marks.exclude, ["slug"]) if out else (marks.include, [])
            self.edit(action, self.document, kind, ids, *reason, onwards=onwards)

        @rule(corner=inner, value=st.integers(1, 9))
        def import_labels(self, corner, value):
            labels = np.zeros(frame.shape, np.uint8)
            labels[corner[0] : corner[0] + 20, corner[1] : corner[1] + 30] = value
            given = read_leaves(self.document, labels, model)
            self.edit(import_leaves, self.document, given, reuses_ids=length > 1)
            assert len(np.unique(self.document.frame.labels()[labels > 0])) == 1

        @rule(kind=st.integers(0, 2))
        def run(self, kind):
            before = self.frames()
            if length == 1 or kind == 0:
                self.edit(lambda: Segmentation(self.document, image, model).finish(frame))
            elif kind == 1:
                self.edit(Tracking(self.lapse, model, range(length)).follow)
            else:
                self.edit(Retracking(self.lapse, model, self.document.position).follow)
            for pair in zip(before, self.frames(), strict=True):
                keeps_her_work(*pair)

        @rule(again=st.booleans())
        def undo(self, again):
            before = [*map(contents, self.frames())]
            if self.document.next_undo.name != "start":
                self.document.undo()
                if again:
                    self.document.redo()
                    assert [*map(contents, self.frames())] == before

        @invariant()
        def leaves_are_sound_and_saved(self):
            with Project(self.path, read_only=True) as saved:
                for entry, now in zip(saved.entries(), self.frames(), strict=True):
                    areas = [leaf.pixels.area for leaf in now.leaves]
                    assert all(areas) and sum(areas) == np.count_nonzero(now.labels())
                    assert {leaf.plant for leaf in now.leaves} <= {plant.id for plant in now.plants}
                    assert all(np.isfinite(leaf.landmarks).all() for leaf in now.leaves)
                    assert contents(saved.read_frame(entry.id)) == contents(now)

        def teardown(self):
            try:
                while self.document.next_undo.name != "start":
                    self.document.undo()
                assert [*map(contents, self.frames())] == [contents(frame)] * length
                self.leaves_are_sound_and_saved()
            finally:
                self.session.close()
                self.folder.cleanup()

    run_state_machine_as_test(Editing, settings=settings(max_examples=25, stateful_step_count=30))
