"""The full method over time: link each frame to its series, and follow every plant through it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, count

import numpy as np

from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.geometry import project
from napari_leafseg.leaves import Frame, Tracked
from napari_leafseg.model import Model
from napari_leafseg.rosette.closeup import look_closely
from napari_leafseg.rosette.plants import reading_order, survey
from napari_leafseg.rosette.presence import is_plant
from napari_leafseg.rosette.segment import segment
from napari_leafseg.threads import one_behind
from napari_leafseg.tracking.drafts import Draft
from napari_leafseg.tracking.following import follow
from napari_leafseg.tracking.hindsight import rejoin, trace_back
from napari_leafseg.tracking.outlining import Settled, outlined
from napari_leafseg.tracking.pallor import are_pale, foliage_colour
from napari_leafseg.tracking.registration import BLANK
from napari_leafseg.tracking.scenes import Scene
from napari_leafseg.tracking.settling import earned, settle
from napari_leafseg.tracking.succession import part_from_usurper
from napari_leafseg.tracking.tracks import SHORT_SPELL, Rosette, Track
from napari_leafseg.tracking.views import is_blank, landmarks_of

LAG = 12
"""How many later frames may settle a frame."""

UNMATCHED = "The frame does not match its series, so its leaves are not linked to earlier ones."


class Tracker:
    def __init__(self, model: Model, start: Frame | None, references: Sequence[np.ndarray]) -> None:
        self._model, self._start, self._references = model, start, references
        self._series: Scene | None = None
        self._stray: Scene | None = None
        # Until then, a frame that does not match starts the series anew.
        self._is_anchored = start is not None or bool(len(references))
        known = start or Frame((0, 0))
        self._leaf_ids = count(max((leaf.id for leaf in known.leaves), default=0) + 1)
        self._plant_ids = count(max((plant.id for plant in known.plants), default=0) + 1)

    def run(self, images: Iterable[np.ndarray | None]) -> Iterator[Tracked]:
        """Fit each frame's outlines in a second thread, while the next frame is followed."""
        return one_behind(lambda settled: self._finished(*settled), self._settled(images))

    def _finished(self, tracked: Tracked, plants: list[Settled]) -> Tracked:
        if not plants:
            return tracked
        return replace(tracked, frame=outlined(plants, tracked.frame.shape, self._model.prior))

    def _settled(
        self, images: Iterable[np.ndarray | None]
    ) -> Iterator[tuple[Tracked, list[Settled]]]:
        waiting, done = deque[Draft](), deque[Draft](maxlen=SHORT_SPELL)

        def oldest() -> tuple[Tracked, list[Settled]]:
            draft = waiting.popleft()
            self._number(draft)
            plants = settle(draft, done, waiting)
            done.append(draft)
            return draft.tracked, plants

        for image in images:
            series, draft = self._series, self._step(image)
            if self._series is not series:
                waiting.extend([_unregistered(waiting.popleft()) for _ in range(len(waiting))])
            waiting.append(draft)
            for plant in waiting[-1].plants:
                # A frame that matches no other may well be the only one of its kind.
                _review(plant, list(waiting), last=waiting[-1].tracked.transform is None)
            self._is_anchored |= draft.tracked.transform is not None and any(
                track.proven for plant in draft.plants for track in plant.tracks
            )
            while len(waiting) > LAG and self._may_finish(waiting[0]):
                yield oldest()
        for plant in self._series.plants if self._series else []:
            _review(plant, list(waiting), last=True)
        while waiting:
            yield oldest()

    def _may_finish(self, draft: Draft) -> bool:
        """A frame of an empty scene waits, as the series may yet start anew without it."""
        if draft.tracked.transform is None:
            return True
        self._is_anchored |= bool(self._series and self._series.plants)
        return self._is_anchored

    def _step(self, image: np.ndarray | None) -> Draft:
        if image is None:
            return Draft(Tracked(Frame((0, 0)), None))
        empty = Frame((image.shape[0], image.shape[1]))
        if self._series is None and self._start is not None:
            self._series = Scene(landmarks_of(image), np.eye(3), _rosettes(self._start), 1)
            return Draft(Tracked(self._start))
        if is_blank(image):
            return Draft(Tracked(empty, None, BLANK))
        pixels = _working_pixels(image)
        scene = self._scene_of(image, is_photo=pixels.ndim == 3)
        transform = scene.transform
        references = [] if transform is None else [project(transform, p) for p in self._references]
        if scene.is_due_a_survey:
            scene.take_survey(self._new_plants(as_rgb8(image), scene.plants))
        scene.frames += 1
        centres = np.array([plant.centre for plant in scene.plants])
        draft = Draft(Tracked(empty, transform, UNMATCHED if transform is None else ""))
        for index, plant in enumerate(scene.plants):
            if (plant.corners[1] >= 0).all() and (plant.corners[0] < empty.shape).all():
                rivals = np.delete(centres, index, 0)
                draft.plants[plant] = follow(plant, pixels, rivals, references, self._model)
        scene.plants = [plant for plant in scene.plants if plant.tracks]
        return draft

    def _scene_of(self, image: np.ndarray, is_photo: bool) -> Scene:
        """Return the scene that `image` continues, moved to its place, or else a new one."""
        view = landmarks_of(image)
        leaf_mask = cache(lambda: segment(image, self._model).labels() > 0)
        for scene in filter(None, (self._series, self._stray)):
            if (step := scene.step_to(view, leaf_mask, is_photo)) is not None:
                scene.move(view, step)
                return scene
        if self._series is None or not (self._series.plants or self._is_anchored):
            self._series = Scene(view, np.eye(3))
            return self._series
        self._stray = Scene(view, None)
        return self._stray

    def _new_plants(self, rgb: np.ndarray, known: list[Rosette]) -> list[Rosette]:
        network, sightings = self._model.network, survey(self._model.network, rgb)
        centres, new = np.array([sighting.centre for sighting in sightings]), []
        for index, sighting in enumerate(sightings):
            if any(np.hypot(*(p.centre - sighting.centre)) < 0.55 * p.diameter for p in known):
                continue
            closeup = look_closely(network, rgb, sighting, np.delete(centres, index, 0))
            if is_plant(closeup, self._model.calibration):
                centre = closeup.window.to_image(closeup.centre)
                colour = closeup.rgb[closeup.fragments.labels > 0].mean(0)
                new.append(Rosette(centre, sighting.corners, sighting.leaf_size, colour=colour))
        new = _without_grains(new, known)
        return [new[index] for index in reading_order([plant.centre for plant in new])]

    def _number(self, draft: Draft) -> None:
        """Give ids to the plants and the proven leaves that a frame is the first to show."""
        for plant, own in draft.plants.items():
            for track in sorted(own.leaves, key=lambda track: -own.leaves[track].pixels.area):
                if track.proven:
                    track.id = track.id or next(self._leaf_ids)
                    plant.id = plant.id or next(self._plant_ids)


def _without_grains(new: list[Rosette], known: list[Rosette]) -> list[Rosette]:
    """Drop the new plants that are white, where the others are plainly coloured."""
    if not new:
        return new
    colours = np.array([plant.colour for plant in new + known if plant.colour is not None])
    pale = are_pale(colours[: len(new)], foliage_colour(colours, np.ones(len(colours))))
    return list(compress(new, ~pale))


def _unregistered(draft: Draft) -> Draft:
    if draft.tracked.transform is None:
        return draft
    return replace(draft, tracked=replace(draft.tracked, transform=None, note=UNMATCHED))


def _review(plant: Rosette, waiting: list[Draft], last: bool = False) -> None:
    """Tell which tracks are leaves, and mend the waiting frames."""
    for track in sorted(plant.tracks, key=lambda track: track.pixels.area):
        kept = track in plant.tracks and not rejoin(track, plant, waiting)
        if kept and part_from_usurper(track, plant, waiting):
            trace_back(track, plant, waiting)
    for track in earned(plant, last):
        track.proven = True
        trace_back(track, plant, waiting)


def _rosettes(start: Frame) -> list[Rosette]:
    rosettes = []
    for plant in start.plants:
        own = [leaf for leaf in start.leaves if leaf.plant == plant.id and leaf.pixels.area]
        tracks = [Track(leaf.pixels, leaf.id, proven=True, frames=1, support=1.0) for leaf in own]
        centre = np.array(plant.centre)
        rosettes.append(Rosette(centre, np.array([centre, centre]), 1.0, plant.id, tracks, 1))
        rosettes[-1].measure()
    return [rosette for rosette in rosettes if rosette.tracks]


def _working_pixels(image: np.ndarray) -> np.ndarray:
    """Return colour as uint8, and one channel as float32 with a ground where it had none."""
    if image.ndim == 3 and image.shape[2] >= 3 and np.ptp(image[::8, ::8, :3], axis=2).any():
        return as_rgb8(image)
    values = np.atleast_3d(image)[..., 0].astype(np.float32)
    known = np.isfinite(values)
    if not known.all():
        low, high = np.percentile(values[known], [1, 99])
        values[~known] = low - (high - low) - 1e-3
    return values
