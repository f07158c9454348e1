"""After any sequence of edits the file reopens equal, and undoing all restores the start."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.runs import Segmentation
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region
from napari_leafseg.io.project import Project

points = st.tuples(st.integers(-10, 110), st.integers(-10, 130))
picks = st.integers(0, 100)


def contents(frame):
    leaves = [
        (leaf.id, leaf.plant, leaf.depth, leaf.confidence, leaf.manual, leaf.outline.tolist())
        for leaf in frame.leaves
    ]
    return frame.plants, leaves, frame.labels().tobytes(), frame.rejected.points.tolist()


def test_any_sequence_of_edits(frame, model):
    image = np.zeros(frame.shape, np.uint8)

    class Editing(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder, self.session = TemporaryDirectory(), Session()
            self.path = Path(self.folder.name) / "plant.leafseg"
            self.document = self.session.document(Picture("a", frame.shape, (self.path,), image))
            self.document.commit("start", Snapshot(frame))
            self.used = {leaf.id for leaf in frame.leaves}

        def leaves(self, pick):
            leaves = self.document.frame.leaves
            return [leaves[pick % len(leaves)]] if leaves else []

        def edit(self, action, *args, **kwargs):
            before = {leaf.id for leaf in self.document.frame.leaves}
            with suppress(LeafsegError):
                action(*args, **kwargs)
            new = {leaf.id for leaf in self.document.frame.leaves} - before
            assert not new & self.used
            self.used |= new

        @rule(polygon=st.lists(points, min_size=3, max_size=6))
        def draw(self, polygon):
            self.edit(self.document.edit_outlines, drawn=[np.array(polygon, float)])

        @rule(pick=picks, vertex=picks, to=points)
        def drag(self, pick, vertex, to):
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
            strokes = {value: Region.from_mask(mask)}
            self.edit(lambda: given.update(self.document.paint(strokes, model)))
            expected[mask] = given[value]
            np.testing.assert_array_equal(self.document.frame.labels(), expected)

        @rule(to=points, pick=picks, kind=st.sampled_from(["moved", "added", "deleted"]))
        def change_a_centre(self, to, pick, kind):
            plants = self.document.frame.plants
            ids = [plants[pick % len(plants)].id] if plants else []
            change = {"moved": dict.fromkeys(ids, to), "added": [to], "deleted": ids}[kind]
            self.edit(self.document.edit_centres, **{kind: change})

        @rule()
        def run(self):
            manual = {leaf for leaf in self.document.frame.leaves if leaf.manual}
            self.edit(Segmentation(self.document, image, model).finish, frame)
            assert manual <= set(self.document.frame.leaves)

        @rule(again=st.booleans())
        def undo(self, again):
            before = contents(self.document.frame)
            if self.document.history.next_undo(self.document).name != "start":
                self.document.undo()
                if again:
                    self.document.redo()
                    assert contents(self.document.frame) == before

        @invariant()
        def leaves_are_sound_and_saved(self):
            now = self.document.frame
            areas = [leaf.pixels.area for leaf in now.leaves]
            assert all(areas) and sum(areas) == np.count_nonzero(now.labels())
            assert {leaf.plant for leaf in now.leaves} <= {plant.id for plant in now.plants}
            assert all(np.isfinite(leaf.landmarks).all() for leaf in now.leaves)
            with Project(self.path, read_only=True) as saved:
                assert contents(saved.read_frame(saved.entries()[0].id)) == contents(now)

        def teardown(self):
            try:
                while self.document.history.next_undo(self.document).name != "start":
                    self.document.undo()
                assert contents(self.document.frame) == contents(frame)
                self.leaves_are_sound_and_saved()
            finally:
                self.session.close()
                self.folder.cleanup()

    run_state_machine_as_test(Editing, settings=settings(max_examples=25, stateful_step_count=20))
