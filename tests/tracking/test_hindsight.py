import numpy as np

from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Frame, Tracked
from napari_leafseg.tracking.drafts import Draft, PlantDraft
from napari_leafseg.tracking.hindsight import rejoin, trace_back
from napari_leafseg.tracking.succession import part_from_usurper
from napari_leafseg.tracking.tracks import Growth, Rosette, Sighted, Track

CENTRE = np.array([50.0, 50.0])


def blade(length, width=10, row=45):
    return Region((row, 51), np.ones((width, length), bool))


def play(frames, alone=None):
    """Return a plant that has seen these frames of {track: sighting}, and their drafts."""
    tracks = list(dict.fromkeys(track for frame in frames for track in frame))
    plant, drafts = Rosette(CENTRE, np.array([CENTRE, CENTRE]), 10.0), []
    for frame, shown in zip(frames, alone or [[]] * len(frames), strict=True):
        plant.tracks += [t for t in tracks if t in frame and t not in plant.tracks]
        plant.update(frame, False)
        own = PlantDraft(CENTRE, dict(frame), [(pixels, 0.9) for pixels in shown], False)
        drafts.append(Draft(Tracked(Frame((100, 100))), {plant: own}))
    return plant, drafts


def seen(pixels, **fields):
    return Sighted(pixels, **({"support": 0.9, "steadiness": 0.9} | fields))


def areas(track, plant, drafts):
    leaves = (draft.plants[plant].leaves for draft in drafts)
    return [own[track].pixels.area if track in own else 0 for own in leaves]


def test_growth_is_over_only_once_the_plant_has_outgrown_the_leaf():
    growing, grown = Growth(), Growth()
    for plant_area in np.geomspace(1000, 3000, 12):
        growing.note(plant_area / 4, plant_area)
        grown.note(200, plant_area)
    assert (growing.is_over, grown.is_over) == (False, True)


def test_a_full_grown_leaf_keeps_its_id_from_the_young_one_that_covers_it():
    track = Track(blade(20), id=3, proven=True, growth=Growth(largest=200, is_over=True))
    plant, drafts = play([{track: seen(blade(n))} for n in (20, 20, 20, 30, 34, 38)])
    assert part_from_usurper(track, plant, drafts)
    (old,) = (other for other in plant.tracks if other.id == 3)
    assert areas(old, plant, drafts) == [200, 200, 200, 0, 0, 0]
    assert areas(track, plant, drafts) == [0, 0, 0, 300, 340, 380]
    assert not track.id


def test_of_two_halves_the_one_that_stays_keeps_the_id():
    track, half = Track(blade(20, 20), id=3, proven=True), Track(blade(20, row=55))
    frames = [{track: seen(blade(n)), half: seen(half.pixels)} for n in (22, 28, 34)]
    plant, drafts = play([{track: seen(track.pixels)}, *frames])
    assert part_from_usurper(track, plant, drafts)
    assert (half.id, track.id) == (3, 0)
    assert areas(half, plant, drafts) == [400, 200, 200, 200]


def test_a_growing_leaf_is_left_alone():
    track = Track(blade(20), id=3, proven=True)
    plant, drafts = play([{track: seen(blade(n))} for n in (20, 26, 32, 38)])
    assert not part_from_usurper(track, plant, drafts)
    assert track.id == 3


def test_a_young_leaf_is_traced_back_through_the_frames_that_show_it():
    old, young, buds = Track(blade(40), 1, True), Track(blade(16)), [blade(n) for n in (10, 13)]
    frames = [{old: seen(blade(40))}] * 3 + [
        {old: seen(blade(40) - blade(16)), young: seen(blade(16))}
    ]
    plant, drafts = play(frames, [[blade(40)], [buds[0]], [buds[1]], []])
    trace_back(young, plant, drafts)
    assert areas(young, plant, drafts) == [0, 100, 130, 160]
    assert areas(old, plant, drafts) == [400, 300, 270, 240]


def test_a_lobe_that_the_frames_mostly_show_as_part_of_its_leaf_goes_back_to_it():
    leaf, lobe = Track(blade(20), 1, True), Track(blade(20, row=55))
    part = seen(lobe.pixels, support=0.3, host=leaf, joined=0.8)
    plant, drafts = play([{leaf: seen(blade(20)), lobe: part}] * 5)
    assert rejoin(lobe, plant, drafts)
    assert plant.tracks == [leaf]
    assert areas(leaf, plant, drafts) == [400] * 5
