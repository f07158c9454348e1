"""Find one known plant's leaves in the next frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.fringe import fringe
from napari_leafseg.evidence.network import Evidence
from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import Region
from napari_leafseg.leaves import DOUBTFUL_BELOW
from napari_leafseg.model import Model
from napari_leafseg.rosette.closeup import working_zoom
from napari_leafseg.rosette.confidence import confidences
from napari_leafseg.rosette.fragments import Fragments, find_fragments
from napari_leafseg.rosette.grouping import Moves, group_fragments
from napari_leafseg.rosette.plants import centre_near, owners_of
from napari_leafseg.rosette.regions import Regions
from napari_leafseg.tracking.assignment import Shares, assign
from napari_leafseg.tracking.drafts import PlantDraft
from napari_leafseg.tracking.looking import Look, look
from napari_leafseg.tracking.matching import Claim
from napari_leafseg.tracking.pallor import are_pale, foliage_colour
from napari_leafseg.tracking.patches import warped
from napari_leafseg.tracking.tracks import Rosette, Sighted, Track

_MARGINS = 0.12, 0.35, 1.0  # of the plant's diameter, tried in turn until it fits its window
_LARGEST_ZOOM = 2.5
_HEART = 0.1  # of the plant's diameter: the radius in which new leaves come up
_FAINT_TRUST = 0.5  # in what a faint frame alone shows
_CLARITY_MEMORY = 0.998  # for each frame, so that a lasting loss of contrast becomes the norm
_SMALLEST_AREA = 12
_RETURN = 0.15  # the share of its old area with which a hidden leaf is back
_GROUNDLIKE = 0.2  # of the plant's contrast with the ground
_ENCLOSED = 0.45  # the share of a candidate's rim from which a neighbour is its host
_HOST = 1.5  # otherwise, the embedding distance up to which one is


@dataclass(frozen=True, eq=False)
class _Framed:
    """One plant in its window, in whose coordinates the centre and the fragments are."""

    window: Window
    zoom: float
    seen: Look
    centre: np.ndarray
    fragments: Fragments


def follow(
    plant: Rosette,
    image: np.ndarray,
    rivals: np.ndarray,
    references: Sequence[np.ndarray],
    model: Model,
) -> PlantDraft:
    """Bring `plant` up to date with `image`, and return its leaves there.

    `rivals` are the (N, 2) centres of other plants, and `references` polygons that are no leaf.
    """
    framed = _framed(plant, image, rivals, references, model)
    seen = framed.seen
    plant.clarity = max(seen.clarity, _CLARITY_MEMORY * plant.clarity)
    if not seen.faint:
        plant.recall()
    draft = PlantDraft(framed.window.to_image(framed.centre), {}, [], seen.faint)
    regions = Regions(framed.fragments, framed.centre, model.prior)
    if groups := group_fragments(regions, model.calibration, Moves(shape=False)):
        single = regions.fragments.grouped(groups)
        confidence = confidences(regions, groups, model.calibration, shape=False)
        shares = _shared_out(plant, framed, single, confidence)
        plant.centre = draft.centre
        plant.tracks += [Track(Region.empty()) for _ in shares.embeddings[len(plant.tracks) :]]
        pixels, alone = (
            framed.window.regions(x, seen.evidence.plant) for x in (shares.labels, single)
        )
        draft.alone = [(region, float(confidence[i - 1])) for i, region in alone.items()]
        if image.ndim == 3 and model.trims_fringe:
            draft.fringe = fringe(image, pixels.values())
        _enter_leaves(draft, plant, framed, shares, pixels)
    plant.update(draft.leaves, seen.faint)
    return draft


def _framed(
    plant: Rosette,
    image: np.ndarray,
    rivals: np.ndarray,
    references: Sequence[np.ndarray],
    model: Model,
) -> _Framed:
    """Look at the plant through the smallest window that holds it."""
    zoom = min(working_zoom(plant.diameter, plant.leaf_size), _LARGEST_ZOOM)
    for margin in _MARGINS:
        window = Window.around(plant.corners, margin * plant.diameter + 8 / zoom, image.shape, zoom)
        seen = look(model.network, image, window, plant, references)
        centre = _centre(seen.evidence, window.to_window(plant.centre), plant.diameter * zoom)
        fragments = find_fragments(seen.evidence)
        owners = owners_of(fragments, np.vstack([centre, window.to_window(rivals)]))
        is_own = (owners == 0) & ~_are_grains(fragments, seen.rgb, owners == 0, plant)
        fragments = fragments.keeping(is_own | (fragments.means(seen.known) > 0.5))
        if seen.faint or not _is_cut(fragments.labels, window, image.shape):
            break
    return _Framed(window, zoom, seen, centre, fragments)


def _shared_out(
    plant: Rosette, framed: _Framed, single: np.ndarray, confidence: np.ndarray
) -> Shares:
    """Share the pixels among the tracks, and the `single` frame's leaves that may be new."""
    seen, claims = framed.seen, _claims(plant.tracks, framed.window)
    trust = confidence * (_FAINT_TRUST if seen.faint else 1)
    heart = _HEART * plant.diameter * framed.zoom
    births = not (seen.faint and claims)
    return assign(
        framed.fragments, seen.shades, single, trust, claims, framed.centre, heart, births
    )


def _enter_leaves(
    draft: PlantDraft, plant: Rosette, framed: _Framed, shares: Shares, pixels: dict[int, Region]
) -> None:
    """Give each track its `pixels` in `draft`, unless they are too few or look like ground."""
    seen = framed.seen
    for index, leaf in pixels.items():
        track = plant.tracks[index - 1]
        least = _RETURN * track.pixels.area if track.unseen else 0
        if leaf.area < max(_SMALLEST_AREA / framed.zoom**2, least):
            continue
        if not track.frames:
            gap = np.hypot(*(leaf.points - plant.centre).T).min() / plant.diameter
            track.expected = not plant.frames or gap < _HEART
        steadiness = shares.steadiness[index - 1] if track.frames else 0.0
        host = 0 if track.id else _host(shares, index)
        sighted = Sighted(leaf, draft.support(leaf), steadiness)
        doubted = sighted.support < DOUBTFUL_BELOW and not seen.faint
        if doubted and _looks_like_ground(seen.shades, shares.labels[::2, ::2], index):
            continue
        if host in pixels:
            joined = draft.support(leaf | pixels[host])
            sighted = replace(sighted, host=plant.tracks[host - 1], joined=joined)
        draft.leaves[track] = sighted


def _are_grains(
    fragments: Fragments, rgb: np.ndarray | None, own: np.ndarray, plant: Rosette
) -> np.ndarray:
    """Tell which fragments are too pale for the plant, whose colour its `own` ones update."""
    if rgb is None or not own.any():
        return np.zeros_like(own)
    colours = fragments.means(np.moveaxis(rgb, 2, 0))
    leafy = own if plant.colour is None else own & ~are_pale(colours, plant.colour)
    if leafy.any() or plant.colour is None:
        plant.colour = foliage_colour(colours[leafy], fragments.areas[leafy])
    return are_pale(colours, plant.colour)


def _is_cut(labels: np.ndarray, window: Window, shape: tuple[int, ...]) -> bool:
    """Tell whether the plant reaches a side of the window that is not a side of the image."""
    rows, columns = window.box
    return bool(
        (rows.start > 0 and labels[0].any())
        or (rows.stop < shape[0] and labels[-1].any())
        or (columns.start > 0 and labels[:, 0].any())
        or (columns.stop < shape[1] and labels[:, -1].any())
    )


def _claims(tracks: list[Track], window: Window) -> list[Claim]:
    to_coarse = np.diag([*window.zoom / 2, 1])
    to_coarse[:2, 2] = (window.to_window(np.zeros(2)) - 0.5) / 2
    return [
        Claim(warped(t.pixels, to_coarse), t.unseen > 0, t.proven, t.growth.is_over) for t in tracks
    ]


def _centre(evidence: Evidence, before: np.ndarray, diameter: float) -> np.ndarray:
    peak, strength = centre_near(evidence, before, diameter)
    return before + 0.6 * strength * (peak - before)


def _looks_like_ground(shades: np.ndarray, labels: np.ndarray, index: int) -> bool:
    """Tell whether one leaf stands out from the ground round it far less than the plant does."""
    own = labels == index
    ground = ndimage.maximum_filter(own, 9) & (labels == 0)
    if not ground.any():
        return False
    soil = np.median(shades[:, ground], 1)
    leaf, plant = (np.linalg.norm(shades[:, x].mean(1) - soil) for x in (own, labels > 0))
    return bool(leaf < _GROUNDLIKE * plant)


def _host(shares: Shares, index: int) -> int:
    """Return the leaf that this one is part of if it is not real, or 0 if there is none."""
    own = Region.from_mask(shares.labels == index)
    around = shares.labels[tuple(slice(max(s.start - 1, 0), s.stop + 1) for s in own.slices)]
    rim = around[ndimage.binary_dilation(around == index) & (around != index)]
    contact = np.bincount(rim, minlength=2)[1:]
    if contact.max() > _ENCLOSED * len(rim):
        return int(contact.argmax()) + 1
    others = np.flatnonzero(contact)
    unlike = np.linalg.norm(shares.embeddings[others] - shares.embeddings[index - 1], axis=1)
    return int(others[unlike.argmin()]) + 1 if len(others) and unlike.min() < _HOST else 0
