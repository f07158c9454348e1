import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Annotation
from napari_leafseg.rosette.labelled import plants_in_labels
from napari_leafseg.rosette.segment import segment
from napari_leafseg.simulate import simulate_plant, simulate_tray
from napari_leafseg.training import tuning
from napari_leafseg.training.lessons import lessons_of
from napari_leafseg.training.train import train
from napari_leafseg.traits.scores import score_labels

PLAIN = {"modality": "colour", "form": "arabidopsis", "stress": 0}
SCENE = simulate_plant(19, size=256, diameter=200, ground="pot", neighbours=0, **PLAIN)
TRAY = simulate_tray(4, pitch=200, diameter=170, empty=1, **PLAIN)


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    """Count steps, not seconds, so that results do not depend on the machine."""
    for name in "QUICK", "THOROUGH":
        recipe = getattr(tuning, name)
        monkeypatch.setattr(tuning, name, tuning.Recipe(recipe.rate, 30, (2, 128), 0.0, 0.3))


@pytest.mark.parametrize("thorough", [False, True])
def test_training_learns_what_she_does_not_count_as_leaf(thorough):
    trimmed = SCENE.labels * binary_erosion(SCENE.labels > 0, iterations=2)
    model = train([Annotation("a", trimmed, SCENE.image)], thorough=thorough, minutes=10)
    before, after = (
        score_labels(segment(SCENE.image, m).labels(), trimmed)["foreground_dice"]
        for m in (replace(default_model(), trims_fringe=False), model)
    )
    assert after > before + 1 and not model.trims_fringe
    assert not np.allclose(model.prior.mean, default_model().prior.mean)


def test_unmarked_leaves_are_not_taught_as_background():
    some = np.where(SCENE.labels % 3 == 0, SCENE.labels, 0)
    annotation = Annotation("a", some, SCENE.image)
    model = train([annotation], minutes=10)
    before, after = (segment(SCENE.image, m).labels() for m in (default_model(), model))
    assert (after[(SCENE.labels > 0) & (some == 0)] > 0).mean() > 0.9
    assert score_labels(after, SCENE.labels)["sbd"] > score_labels(before, SCENE.labels)["sbd"] - 4


def test_one_marked_plant_of_a_tray_leaves_its_neighbours_unknown():
    first = [leaf.id for leaf in TRAY.leaves if leaf.plant == min(TRAY.centres)]
    labels = np.where(np.isin(TRAY.labels, first), TRAY.labels, 0)
    annotation = Annotation("a", labels, TRAY.image)
    (lesson,) = lessons_of(annotation, plants_in_labels(labels), default_model().network)
    example = lesson.example
    red, green, blue = np.moveaxis(example.image.astype(int), 2, 0)
    leafy = (green > red + 25) & (green > blue + 25)
    assert (example.labels[leafy] < 0).any() and (example.labels[leafy] == 0).mean() < 0.03


def test_ids_that_repeat_on_several_plants_are_split():
    ranks = np.zeros(TRAY.labels.max() + 1, int)
    for plant in TRAY.centres:
        own = [leaf.id for leaf in TRAY.leaves if leaf.plant == plant]
        ranks[own] = np.arange(len(own)) + 1
    plants = plants_in_labels(ranks[TRAY.labels])
    assert sum(len(plant.leaves) for plant in plants) == len(TRAY.leaves)
    gaps = [np.hypot(*(plant.centre - list(TRAY.centres.values())).T).min() for plant in plants]
    assert len(plants) == len(TRAY.centres) and max(gaps) < 6


@pytest.mark.parametrize(
    ("annotation", "options", "message"),
    [
        (Annotation("a", 0 * SCENE.labels, SCENE.image), {}, "no leaf is labelled"),
        (Annotation("a.png", SCENE.labels), {}, "a.png has no image"),
        (Annotation("a.png", SCENE.labels, SCENE.image[9:]), {}, "a.png differ"),
        (Annotation("a.png", SCENE.labels.clip(max=1), SCENE.image), {}, "a.png looks like a mask"),
        (Annotation("a", np.ones((50, 50), int)), {"method": "mask-only"}, "wholly in view"),
    ],
)
def test_what_cannot_be_learned_from_is_explained(annotation, options, message):
    with pytest.raises(LeafsegError, match=message):
        train([annotation], **options)


def test_segmenting_and_quick_training_need_no_pytorch():
    program = """
import sys
from dataclasses import replace
from napari_leafseg.leaves import Annotation
from napari_leafseg.rosette.segment import segment
from napari_leafseg.simulate import simulate_plant
from napari_leafseg.training.train import train
scene = simulate_plant(19, modality="colour")
model = train([Annotation("a", scene.labels, scene.image)], minutes=0.01)
assert segment(scene.image, model).leaves and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
