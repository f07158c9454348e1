"""Annotations that are imported, and training on the checked images."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from napari_leafseg.editing.albums import list_images
from napari_leafseg.editing.importing import import_leaves, read_folder, read_leaves
from napari_leafseg.editing.marks import exclude, set_checked
from napari_leafseg.editing.teaching import split, train_on_checked
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import checked_entries, read_checked, read_dataset
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.samples import sample_image, sample_labels
from napari_leafseg.leaves import Method, Target
from napari_leafseg.traits.scores import score_labels

COLOURS = np.uint8([(0, 0, 0), (250, 0, 0), (0, 250, 0), (0, 0, 250)])


@pytest.mark.parametrize("kind", ["grey", "palette", "colour"])
def test_a_label_image_becomes_her_leaves_with_exactly_its_pixels(
    session, picture, frame, model, tmp_path, kind
):
    labels = frame.labels().astype(np.uint8)
    file = Image.fromarray(COLOURS[labels] if kind == "colour" else labels)
    if kind == "palette":
        file.putpalette(COLOURS.ravel().tolist())
    file.save(tmp_path / "labels.png")
    document = session.document(picture)
    import_leaves(document, read_leaves(document, tmp_path / "labels.png", model))
    assert score_labels(document.frame.labels(), labels)["sbd"] == 100
    assert all(leaf.manual for leaf in document.frame.leaves)
    document.undo()
    assert not document.frame.leaves


def test_imported_outlines_replace_only_what_they_cover(document, frame, model, round_leaf):
    outlines = [round_leaf(0, at, 14).outline for at in [(72, 60), (60, 25)]]
    import_leaves(document, read_leaves(document, outlines, model))
    assert document.frame.leaves[:2] == frame.leaves[:2]
    assert [(x.id, x.manual) for x in document.frame.leaves[2:]] == [(3, True), (4, True)]
    np.testing.assert_array_equal(document.frame.leaves[2].outline, outlines[0])


def test_her_own_tracks_keep_their_ids(lapse, frame, model):
    for document in map(lapse.document, range(2)):
        import_leaves(document, read_leaves(document, 5 * frame.labels(), model))
        assert [leaf.id for leaf in document.frame.leaves] == [5, 10, 15]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.ones((9, 8), int), "8 x 9 pixels"), (np.zeros((100, 120), int), "no leaves")],
)
def test_labels_that_do_not_fit_are_a_sentence(document, model, labels, message):
    with pytest.raises(LeafsegError, match=message):
        read_leaves(document, labels, model)


def test_training_is_scored_on_checked_images_that_it_did_not_learn_from(tmp_path, session, model):
    image, labels = read_image(sample_image("rosette")), read_labels(sample_labels("rosette"))
    for turn in range(4):
        Image.fromarray(np.rot90(image, turn)).save(tmp_path / f"{turn}_rgb.png")
        Image.fromarray(np.rot90(labels, turn)).save(tmp_path / f"{turn}_label.png")
    shutil.copy(tmp_path / "0_rgb.png", tmp_path / "4_rgb.png")
    (tmp_path / "4_label.png").write_text("?")
    read, (failure,) = read_folder(list_images(tmp_path), tmp_path, session, model)
    assert "4_label.png" in failure
    for pair in read:
        import_leaves(*pair)
    store = read[0][0].project.store
    with pytest.raises(LeafsegError, match="checked"):
        train_on_checked(store, model)

    for document, _ in read[:3]:
        set_checked(document)
    before = [document.frame for document, _ in read]
    taught = train_on_checked(store, model, method=Method.MASK_ONLY)
    assert sorted(taught.learned + taught.held_out) == [f"{turn}_rgb.png" for turn in range(3)]
    assert len(taught.held_out) == 1 and min(taught.before, taught.after) > 40
    assert f"{taught.before:.1f} before, {taught.after:.1f} after" in str(taught)
    assert [document.frame for document, _ in read] == before


def test_frames_are_held_out_by_series_and_never_once_learned(lapse):
    lapse.attach()
    frames = lapse.entries
    assert split(frames[:2], set()) == (frames[:2], [])
    assert split(frames, set()) == (frames[:3], frames[3:])
    assert split(frames, {"3.tif"})[1] == frames[2:3]
    assert split(frames, {entry.name for entry in frames}) == (frames, [])
    other = [replace(entry, series_id=9, name=f"b{entry.name}") for entry in frames]
    assert split(frames + other, set()) in [(frames, other), (other, frames)]


def test_what_is_excluded_teaches_nothing(lapse, run, frame):
    run(lapse)
    for position in 0, 1:
        set_checked(lapse.document(position))
    exclude(lapse.document(0), Target.LEAF, [3], "torn")
    exclude(lapse.document(1), Target.FRAME, [], "blurred")
    store = lapse.project.store
    (entry,) = checked_entries(store)
    annotation = read_checked(store, entry)
    assert np.unique(annotation.labels).tolist() == [0, 1, 2]
    assert annotation.background.area == np.count_nonzero(frame.labels() == 0)
    (from_the_file,) = read_dataset(store.path)
    np.testing.assert_array_equal(from_the_file.labels, annotation.labels)
