"""Each gesture, by its button and by its key, on two plants whose true leaves are known."""

from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.runs import frame_to_start
from napari_leafseg.geometry import Region, rasterise, resample, trace
from napari_leafseg.gui.commands import COMMANDS
from napari_leafseg.gui.drawing import anchor_of
from napari_leafseg.gui.tools import LEAF_TOOLS
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.samples import sample_image, sample_labels
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.project import Project

KEY = Qt.Key
ONE = read_labels(sample_labels("rosette"))
TRUTH = np.hstack([ONE, np.where(ONE, ONE + ONE.max(), 0)])
PHOTO = np.tile(read_image(sample_image("rosette")), (1, 2, 1))


@pytest.fixture(scope="module")
def truth(shared_user, tmp_path_factory):
    user, folder = shared_user, tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_data_path", lambda *args, **kwargs: folder)
        user.viewer.add_image(PHOTO)
        user.workspace.open_result().show()
    frame = frame_to_start(TRUTH, TRUTH.shape, user.workspace.model())
    return replace(frame, leaves=tuple(replace(leaf, manual=False) for leaf in frame.leaves))


@pytest.fixture
def user(shared_user, truth, qtbot):
    user = shared_user
    user.result.document.commit("start", Snapshot(truth))
    user.tool("Select")
    user.result.select(0)
    user.viewer.reset_view()
    yield user
    user.check_layers()
    with Project(user.result.document.project.store.path, read_only=True) as project:
        saved = project.read_frame(project.entries()[0].id)
    np.testing.assert_array_equal(saved.labels(), user.frame.labels())


def dice(one, other):
    return 2 * (one & other).area / (one.area + other.area)


def test_every_tool_has_a_button_a_key_and_a_tooltip(user):
    keys = [key for command in COMMANDS.values() for key in command.keys]
    assert len(keys) == len(set(keys))
    for name, tool in LEAF_TOOLS.items():
        user.key(getattr(KEY, f"Key_{tool.key}"))
        buttons = user.steps.correct.buttons
        assert [other for other in LEAF_TOOLS if buttons[other].isChecked()] == [name]
        assert buttons[name].toolTip() == f"{tool.tip} ({tool.key})"
        assert user.steps.correct.hint.text() == tool.tip


def test_the_outline_follows_a_drag_live_and_escape_takes_it_back(user):
    leaf, before = user.largest_leaf, user.frame
    base, _, tip, _ = leaf.landmarks
    end = tip + 0.15 * (tip - base)
    user.look_at(tip, 2)
    user.drag(tip, end, release=False)
    live = user.workspace.pointer.gesture.sketch().line
    assert np.hypot(*(live - end).T).min() < 2 and user.frame is before
    user.key(KEY.Key_Escape)
    user.release(end)
    assert user.frame is before

    user.drag(tip, end)
    after = user.leaf(leaf.id)
    assert after.manual and after.pixels.area > leaf.pixels.area
    np.testing.assert_allclose(after.outline, live[:-1])
    assert user.result.marks == {leaf.id: "✓"}
    user.undo()
    assert user.frame is before


def test_a_drag_elsewhere_pans_and_so_does_space(user):
    camera, before = user.viewer.scene.camera, user.frame
    for tool, start in ("Select", np.array([20, 20])), ("Split", anchor_of(user.largest_leaf)):
        user.tool(tool)
        centre = np.array(camera.center[-2:])
        if tool == "Split":
            QTest.keyPress(user.canvas, KEY.Key_Space)
        user.drag(start, start + 15)
        QTest.keyRelease(user.canvas, KEY.Key_Space)
        np.testing.assert_allclose(camera.center[-2:], centre - 15, atol=2)
    assert user.frame is before and not user.workspace.problem


def test_delete_then_click_the_missed_leaf(user):
    leaf = user.largest_leaf
    user.tool("Delete")
    user.drag(anchor_of(leaf))
    assert user.result.leaf(leaf.id) is None
    user.tool("Add")
    user.drag(anchor_of(leaf))
    assert dice(user.leaf(user.result.selected).pixels, leaf.pixels) > 0.8
    user.key(KEY.Key_Delete)
    assert not user.frame.labels()[tuple(anchor_of(leaf))]


def test_draw_round_redraws_a_leaf_or_adds_one(user):
    leaf, count = user.largest_leaf, len(user.frame.leaves)
    line, middle = resample(trace(leaf.pixels), 24), np.array(anchor_of(leaf), int)
    hole = Region(tuple(middle - 15), np.ones((30, 30), bool))
    user.result.document.paint({0: hole}, user.workspace.model())
    user.tool("Draw round")
    user.drag(*line)
    assert len(user.frame.leaves) == count and user.frame.labels()[tuple(middle)] == leaf.id
    user.key(KEY.Key_Delete)
    user.drag(*line)
    assert user.result.selected != leaf.id
    assert dice(user.leaf(user.result.selected).pixels, leaf.pixels) > 0.85


def test_split_and_join(user):
    leaf, count = user.largest_leaf, len(user.frame.leaves)
    middle, along = anchor_of(leaf), leaf.landmarks[2] - leaf.landmarks[0]
    along = along / np.hypot(*along)
    across = along[::-1] * (1, -1)
    user.tool("Split")
    user.drag(middle)
    assert "draw a line" in user.workspace.problem
    user.drag(middle - 42 * across, middle, middle + 42 * across)
    labels, ends = user.frame.labels(), np.rint([middle - 25 * along, middle + 25 * along])
    assert len(set(labels[tuple(ends.astype(int).T)]) - {0}) == 2
    pieces = len(user.frame.leaves)
    assert pieces > count
    user.tool("Join")
    user.drag(*ends)
    assert len(user.frame.leaves) == pieces - 1
    assert dice(user.result.leaf_at(middle).pixels, leaf.pixels) > 0.9


def test_on_top(user):
    def hidden(leaf):
        whole = rasterise(leaf.outline, TRUTH.shape)
        return np.count_nonzero(
            ~np.isin(user.frame.labels()[whole.slices][whole.mask], (0, leaf.id))
        )

    leaf = max((leaf for leaf in user.frame.leaves if leaf.pixels.area > 1000), key=hidden)
    assert hidden(leaf)
    user.tool("On top")
    user.drag(anchor_of(leaf))
    assert not hidden(user.leaf(leaf.id))


def test_drag_a_leaf_to_another_plant(user):
    leaf = user.largest_leaf
    other = next(plant for plant in user.frame.plants if plant.id != leaf.plant)
    user.tool("Plant")
    user.drag(anchor_of(leaf), other.centre)
    assert user.leaf(leaf.id).plant == other.id


def test_blade(user):
    leaf = user.largest_leaf
    user.tool("Blade")
    user.drag(anchor_of(leaf))
    base, *rest = user.leaf(leaf.id).landmarks
    reach = np.hypot(*(anchor_of(leaf) - base))
    np.testing.assert_allclose([np.hypot(*(end - base)) for end in rest[::2]], reach, atol=3)


def test_centres_are_moved_added_and_deleted(user):
    first, second = (np.array(plant.centre) for plant in user.frame.plants)
    user.drag(first, first + 10)
    np.testing.assert_allclose(user.frame.plants[0].centre, first + 10, atol=1.5)
    user.tool("Centre")
    user.drag((20, 20))
    assert len(user.frame.plants) == 3
    user.tool("Delete")
    for centre in (20, 20), second, first + 10:
        user.drag(centre)
    assert not user.frame.plants
    assert "No plant found" not in user.steps.segment.status.summary.text()


def test_ids_are_swapped_and_typed(user):
    one, other = sorted(user.frame.leaves, key=lambda leaf: -leaf.pixels.area)[::2][:2]
    user.tool("Id")
    user.drag(anchor_of(one), anchor_of(other))
    assert dice(user.leaf(one.id).pixels, other.pixels) == 1
    user.drag(anchor_of(one))
    field = user.dialog.focusWidget()
    QTest.keyClicks(field, "300")
    QTest.keyClick(field, KEY.Key_Return)
    assert dice(user.leaf(300).pixels, one.pixels) == 1 and user.result.marks[300] == "✓"


def test_accept_exclude_and_check(user):
    leaf, document = user.largest_leaf, user.result.document
    user.drag(anchor_of(leaf))
    user.key(KEY.Key_Y)
    assert user.leaf(leaf.id).accepted
    user.tool("Accept")
    assert not user.leaf(leaf.id).accepted

    user.key(KEY.Key_X)
    assert not user.dialog.exclude_button.isEnabled()
    user.choose(user.dialog.subject, f"Plant {leaf.plant}")
    QTest.keyClicks(user.dialog.reason, "mould")
    QTest.keyClick(user.dialog.reason.lineEdit(), KEY.Key_Return)
    assert document.excluded.plant(leaf.plant) == "mould"
    assert set(user.result.marks) == {x.id for x in user.frame.leaves if x.plant == leaf.plant}
    user.tool("Exclude")
    user.click(user.dialog.include_button)
    assert not user.result.marks

    user.key(KEY.Key_U)
    assert user.frame.checked and user.steps.correct.buttons["Checked"].isChecked()
    user.key(KEY.Key_S, Qt.KeyboardModifier.ShiftModifier)
    assert "marked as checked" in user.steps.segment.job.message.text()
    user.tool("Undo")
    assert not user.frame.checked
    user.tool("Redo")
    assert user.frame.checked


def test_the_queue_keeps_to_the_chosen_plant(user, truth):
    doubted = tuple(replace(leaf, confidence=leaf.id / 100) for leaf in truth.leaves)
    user.result.document.commit("doubt", Snapshot(replace(truth, leaves=doubted), Run("", {})))
    user.choose(user.steps.correct.doubts.scope, "Plant 2")
    user.rest()
    first, *_, last = (leaf.id for leaf in truth.leaves if leaf.plant == 2)
    user.key(KEY.Key_N)
    assert user.result.selected == first
    user.key(KEY.Key_N, Qt.KeyboardModifier.ShiftModifier)
    assert user.result.selected == last


def test_the_table_and_the_canvas_share_their_selection(user):
    table, leaf, last = user.steps.correct.leaves, user.largest_leaf, user.frame.leaves[-1]
    user.click_tab(user.steps.correct.tabs, 1)
    user.drag(anchor_of(leaf))
    assert [table.cells.keys[x.row()] for x in table.selectionModel().selectedRows()] == [leaf.id]
    user.look_at((0, 0), 20)
    user.click_row(table, last.id)
    assert user.result.selected == user.result.leaves.layer.selected_label == last.id
    assert np.hypot(*(user.viewer.scene.camera.center[-2:] - last.outline).T).min() < 60

    title = QPoint(table.header.sectionPosition(2) + 15, 5)
    QTest.mouseClick(table.header.viewport(), Qt.MouseButton.LeftButton, pos=title)
    areas = [user.leaf(key).pixels.area for key in table.cells.keys]
    assert areas in (sorted(areas), sorted(areas, reverse=True))
    user.click_row(table, table.cells.keys[0])
    QTest.keyClick(table, KEY.Key_Down)
    assert user.result.selected == table.cells.keys[1]
    QTest.keyClick(table, KEY.Key_K)
    assert user.workspace.pointer.tool == "Split"
    for _ in "tool", "selection":
        user.key(KEY.Key_Escape)
    assert user.workspace.pointer.tool == "Select" and not table.selectedIndexes()


def test_ids_are_drawn_where_they_fit_and_h_hides_everything(user):
    def is_inked(point):
        """Whether the overlay has a dark badge there."""
        image = user.workspace.pointer.overlay.grab().toImage()
        x, y = user.workspace.pointer.screen.to_canvas(point).round().astype(int).tolist()
        return image.pixel(x, y - 6) != image.pixel(1, 1)

    leaf = user.largest_leaf
    assert is_inked(anchor_of(leaf))
    user.key(KEY.Key_H)
    assert not is_inked(anchor_of(leaf)) and not user.result.leaves.layer.visible
    user.tool("Hide")
    user.hover(anchor_of(leaf))
    assert user.workspace.pointer.hovered == leaf.id
    user.hover((5, 5))
    user.look_at(anchor_of(leaf), 0.19)
    assert not is_inked(anchor_of(leaf))


@pytest.mark.parametrize("change", ["transposed", "flipped", "turned"])
def test_a_click_finds_its_leaf_however_the_view_lies(user, change):
    viewer, image, leaf = user.viewer, user.workspace.image, user.largest_leaf
    if change == "transposed":
        viewer.dims.transpose()
    elif change == "flipped":
        viewer.scene.camera.orientation2d = "up", "left"
    else:
        image.rotate, image.scale = 30, (2, 1)
    viewer.reset_view()
    user.canvas.repaint()
    place = QPoint(*user.workspace.pointer.screen.to_canvas(anchor_of(leaf)).astype(int).tolist())
    QTest.mouseClick(user.canvas, Qt.MouseButton.LeftButton, pos=place)
    QTest.mouseClick(user.canvas, Qt.MouseButton.RightButton, pos=place)  # This one is napari's.
    seen = image.world_to_data(viewer.cursor.position)
    viewer.dims.order, viewer.scene.camera.orientation2d = (0, 1), ("down", "right")
    image.rotate, image.scale = 0, (1, 1)
    assert user.result.selected == leaf.id
    np.testing.assert_allclose(seen, anchor_of(leaf), atol=4)


def test_on_a_tray_the_outlines_layer_holds_the_clicked_plant(user, monkeypatch):
    leaf, shapes = user.largest_leaf, user.result.outlines.layer
    with monkeypatch.context() as patch:
        patch.setattr("napari_leafseg.gui.result.CROWD", 5)
        user.tool("Points")
        user.drag(anchor_of(leaf))
        own = [x.id for x in user.frame.leaves if x.plant == leaf.plant]
        assert sorted(shapes.features["leaf"]) == own
        user.key(KEY.Key_Delete)
    assert user.result.leaf(leaf.id) is None
    assert len(user.frame.leaves) == TRUTH.max() - 1
    user.undo()


def test_after_any_gestures_the_layers_agree_and_undo_restores_the_start(user):
    random, document = np.random.default_rng(0), user.result.document
    start, first = user.frame, document.next_undo
    tools = [name for name in LEAF_TOOLS if name != "Id"] + ["Undo", "Redo"]
    for name in random.permutation(2 * tools):
        if name in LEAF_TOOLS:
            leaf = user.frame.leaves[random.integers(len(user.frame.leaves))]
            near = anchor_of(leaf) if random.random() < 0.7 else random.choice(leaf.outline)
            moves = random.normal(0, 25, (random.choice([0, 4]), 2))
            user.tool(name)
            user.drag(near, *(near + moves))
        elif document.next_undo is not first:
            user.undo() if name == "Undo" else user.redo()
        assert "Something went wrong" not in user.workspace.problem
        np.testing.assert_array_equal(user.result.leaves.layer.data, user.frame.labels())
    user.check_layers()
    assert user.frame is not start
    while document.next_undo is not first:
        user.undo()
    assert user.frame is start


def test_gestures_outlive_deleted_layers(user):
    leaf = user.largest_leaf
    for layer in user.result.layers:
        user.viewer.layers.remove(layer)
    user.key(KEY.Key_D)
    user.drag(anchor_of(leaf))
    assert user.result.leaf(leaf.id) is None and len(user.viewer.layers) == 4
