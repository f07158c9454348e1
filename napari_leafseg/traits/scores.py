"""How well label images agree: the Leaf Segmentation Challenge's scores (Scharr et al. 2016)."""

from collections.abc import Iterable

import numpy as np

LOST_BELOW = 0.25
"""A leaf whose Dice in a frame is lower counts as lost there."""


def dice_table(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the Dice, 0 to 1, of each predicted leaf (rows) with each true leaf (columns).

    Both are integer label images of one shape. Leaves are in order of id, without background.
    """
    if predicted.shape != truth.shape:
        raise ValueError(f"The shapes differ: {predicted.shape} and {truth.shape}.")
    either = (predicted > 0) | (truth > 0)
    # One background pixel is appended, so that the first row and column are always background.
    row_ids, rows = np.unique(np.append(predicted[either], 0), return_inverse=True)
    column_ids, columns = np.unique(np.append(truth[either], 0), return_inverse=True)
    shape = len(row_ids), len(column_ids)
    shared = np.bincount(np.ravel_multi_index((rows, columns), shape), minlength=np.prod(shape))
    shared = shared.reshape(shape)
    return 2 * shared[1:, 1:] / np.add.outer(shared.sum(1)[1:], shared.sum(0)[1:])


def score_labels(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return `sbd`, `foreground_dice` (both in percent), `count_error` and `abs_count_error`.

    SBD is the smaller of the two mean best Dice. Two empty images agree, and score 100.
    """
    table = dice_table(predicted, truth)
    areas = int(np.count_nonzero(predicted)) + int(np.count_nonzero(truth))
    shared = int(np.count_nonzero((predicted > 0) & (truth > 0)))
    sbd = min(table.max(0).mean(), table.max(1).mean()) if table.size else areas == 0
    surplus = table.shape[0] - table.shape[1]
    return {
        "sbd": 100 * float(sbd),
        "foreground_dice": 200 * shared / areas if areas else 100.0,
        "count_error": surplus,
        "abs_count_error": abs(surplus),
    }


def score_tracks(frames: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Score (predicted, true) label images over every leaf and frame where the leaf is visible.

    For `track_dice` and `lost`, each true leaf is paired with one predicted id for the whole
    sequence. `first_track_dice` and `first_lost` take the first frame's leaves, each against the
    same id. All four are in percent. `spurious` counts predicted ids that follow no true leaf.
    """
    from scipy.optimize import linear_sum_assignment

    tables = [(_ids(found), _ids(true), dice_table(found, true)) for found, true in frames]
    found_ids, true_ids = (np.unique(np.concatenate([t[side] for t in tables])) for side in (0, 1))
    if not len(true_ids):
        raise ValueError("The truth has no leaves.")
    candidates = np.union1d(found_ids, true_ids)
    total = np.zeros((len(true_ids), len(candidates)))
    for found, true, dice in tables:
        total[np.ix_(true_ids.searchsorted(true), candidates.searchsorted(found))] += dice.T
    partners = candidates[linear_sum_assignment(total, maximize=True)[1]]
    paired, same_id, followed = [], [], set()
    for found, true, dice in tables:
        partner = partners[true_ids.searchsorted(true)]
        own = (dice * (found[:, None] == partner)).sum(0)
        paired.extend(own)
        followed.update(partner[own >= LOST_BELOW].tolist())
        same_id.extend((dice * (found[:, None] == true)).sum(0)[np.isin(true, tables[0][1])])
    scores: dict[str, float] = {"frames": len(tables)}
    for prefix, values in ("", paired), ("first_", same_id):
        if values:
            scores[f"{prefix}track_dice"] = 100 * float(np.mean(values))
            scores[f"{prefix}lost"] = 100 * float(np.mean(np.less(values, LOST_BELOW)))
    return scores | {"spurious": len(set(found_ids.tolist()) - followed)}


def _ids(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels[labels > 0])
