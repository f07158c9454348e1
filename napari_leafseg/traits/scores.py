"""How well label images agree: the Leaf Segmentation Challenge's scores (Scharr et al. 2016)."""

import numpy as np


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
