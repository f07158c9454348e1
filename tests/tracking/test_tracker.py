import numpy as np
import pytest
from scipy import ndimage

from napari_leafseg.geometry import dice, project, rasterise, regions_of
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Status
from napari_leafseg.simulate import Pose, simulate_plant, simulate_sequence
from napari_leafseg.tracking.registration import BLANK
from napari_leafseg.tracking.starts import frame_from_labels
from napari_leafseg.tracking.track import track
from napari_leafseg.tracking.tracker import LAG, UNMATCHED


def tracked(images, first=None, **options):
    start = None if first is None else frame_from_labels(first, default_model())
    return list(track(images, default_model(), start=start, **options))


def followers(results, truths):
    """For each true leaf, the id that has a Dice of 0.6 with it in each frame, or 0."""
    ids = {}
    for index, (result, truth) in enumerate(zip(results, truths, strict=True)):
        for true_id, true in regions_of(truth.labels).items():
            found = [leaf.id for leaf in result.frame.leaves if dice(leaf.pixels, true) > 0.6]
            ids.setdefault(true_id, np.zeros(len(results), int))[index] = max(found, default=0)
    return ids


def steady(ids):
    return [true_id for true_id, row in ids.items() if row.all() and len(set(row)) == 1]


@pytest.fixture(scope="module")
def day_and_night():
    return simulate_sequence(3, frames=16, thermal=True, leaf_count=5, references=True)[:]


@pytest.fixture(scope="module")
def photos():
    return simulate_sequence(5, frames=8, leaf_count=5, size=180)[:]


def test_given_ids_last_through_a_night_whose_contrast_reverses(day_and_night):
    first = day_and_night[0].labels * 7
    results = tracked([x.image for x in day_and_night], first)
    assert np.array_equal(results[0].frame.labels(), first)
    for true_id, row in followers(results, day_and_night).items():
        assert (row == 7 * true_id).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_it_starts_by_itself_on_either_polarity(day_and_night, sign):
    truths = day_and_night[:5]
    results = tracked([sign * x.image for x in truths])
    assert len(steady(followers(results, truths))) == 5
    assert len({leaf.id for result in results for leaf in result.frame.leaves}) == 5


def test_leaves_have_confidences_and_share_no_pixel(photos):
    for result in tracked([x.image for x in photos[:4]]):
        leaves = result.frame.leaves
        assert sum(leaf.pixels.area for leaf in leaves) == np.count_nonzero(result.frame.labels())
        assert leaves
        assert all(0 <= leaf.confidence <= 1 for leaf in leaves)


def test_missing_and_black_frames_have_no_leaves_and_break_no_track(photos):
    images = [x.image for x in photos]
    images[3], images[4] = None, np.zeros_like(images[4])
    results = tracked(images)
    assert not results[3].frame.leaves
    assert (results[4].frame.leaves, results[4].note) == ((), BLANK)
    kept = [0, 1, 2, 5, 6, 7]
    assert len(steady(followers([results[i] for i in kept], [photos[i] for i in kept]))) == 5


def test_a_frame_of_another_scene_is_doubted_and_never_linked(photos):
    images = [x.image for x in photos]
    stranger = simulate_sequence(11, frames=3, size=180, ground="perlite", form="lobed")
    results = tracked([*images[:3], *(x.image for x in stranger), *images[3:]])
    own, strays = results[:3] + results[6:], results[3:6]
    assert all(x.transform is None and x.note == UNMATCHED for x in strays)
    stray_leaves = [leaf for x in strays for leaf in x.frame.leaves]
    assert all(x.frame.leaves for x in strays)
    assert all(leaf.status is Status.DOUBTFUL for leaf in stray_leaves)
    assert not {x.id for x in stray_leaves} & {leaf.id for x in own for leaf in x.frame.leaves}
    assert len(steady(followers(own, photos))) == 5


def test_a_leaf_that_triples_keeps_its_id():
    truths = simulate_sequence(5, frames=8, growth=3, leaf_count=5, size=200)[:]
    before, after = (regions_of(truths[i].labels) for i in (0, -1))
    youngest = max(before, key=lambda i: after[i].area / before[i].area)
    assert after[youngest].area > 3 * before[youngest].area
    assert youngest in steady(followers(tracked([x.image for x in truths]), truths))


def test_a_new_leaf_gets_a_new_id_and_a_dead_one_is_not_found_on_the_soil():
    truths = simulate_sequence(3, frames=16, leaf_count=4, births=1, deaths=1, size=200)[:]
    before, after = (set(regions_of(truths[i].labels)) for i in (0, -1))
    (born,), (dead,) = after - before, before - after
    results = tracked([x.image for x in truths], truths[0].labels)
    assert followers(results, truths)[born][-1] > max(before)
    assert dead not in {leaf.id for leaf in results[-1].frame.leaves}


@pytest.mark.parametrize("thermal", [False, True])
def test_a_leaf_is_lost_while_soil_covers_it_and_comes_back_with_its_id(thermal):
    truths = simulate_sequence(5, frames=7, leaf_count=5, thermal=thermal, hours=(10, 14))[:]
    leaves = regions_of(truths[0].labels)
    covered = max(leaves, key=lambda i: leaves[i].area)
    images = [x.image.copy() for x in truths]
    for index in 3, 4:
        labels = truths[index].labels
        hidden = ndimage.binary_dilation(labels == covered, iterations=4)
        hidden &= np.isin(labels, [0, covered])
        _, nearest = ndimage.distance_transform_edt(
            ndimage.binary_dilation(labels > 0, iterations=4), return_indices=True
        )
        images[index][hidden] = images[index][tuple(nearest)][hidden]
    results = tracked(images, truths[0].labels)
    assert covered not in {leaf.id for leaf in results[4].frame.leaves}
    assert followers(results, truths)[covered][-1] == covered


def test_a_tray_that_is_turned_round_keeps_its_plants_and_leaves():
    turned = {3: Pose(turn=180, zoom=0.9, shape=(170, 330))}
    series = simulate_sequence(6, frames=5, plants=2, size=(160, 320), leaf_count=4, poses=turned)
    truths = series[:]
    results = tracked([x.image for x in truths])
    ids = followers(results, truths)
    assert len(steady(ids)) >= 7
    plant_of = {leaf.id: leaf.plant for leaf in results[-1].frame.leaves}
    assert len({(series.plants[i], plant_of[ids[i][-1]]) for i in steady(ids)}) == 2
    assert len(set(plant_of.values())) == 2
    point = np.array([[40.0, 100.0]])
    expected = project(truths[-1].transform, point)
    assert np.allclose(project(results[-1].transform, point), expected, atol=2)


def test_a_plant_that_the_start_leaves_out_is_found_too():
    series = simulate_sequence(6, frames=6, plants=2, size=(160, 320), leaf_count=4)
    truths = series[:]
    first = truths[0].labels * np.isin(
        truths[0].labels, [i for i, p in series.plants.items() if p == 1]
    )
    assert len(tracked([x.image for x in truths], first)[-1].frame.plants) == 2


def test_a_reference_is_never_taken_for_a_leaf(photos):
    leaves = regions_of(photos[0].labels)
    rows, columns = max(leaves.values(), key=lambda region: region.area).slices
    corners = np.array([(rows.start, columns.start), (rows.stop, columns.stop)], float)
    polygon = np.array(
        [corners[0], (corners[0, 0], corners[1, 1]), corners[1], corners[::-1].diagonal()]
    )
    inner = rasterise(polygon.mean(0) + 0.9 * (polygon - polygon.mean(0)))
    for result in tracked([x.image for x in photos[:4]], references=[polygon]):
        assert result.frame.leaves
        assert not any((leaf.pixels & inner).area for leaf in result.frame.leaves)


def test_one_photo_alone_gives_its_leaves():
    scene = simulate_plant(2, size=200, modality="colour", neighbours=0, form="arabidopsis")
    (result,) = tracked([scene.image])
    assert len(result.frame.leaves) > 0.6 * len(regions_of(scene.labels))


def test_results_come_while_later_frames_are_still_unread(photos):
    images = iter([photos[0].image] + [None] * 99)
    next(track(images, default_model()))
    assert len(list(images)) >= 100 - LAG - 2
