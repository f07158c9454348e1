"""The evidence network's loss on one example, and its gradient in the network's outputs."""

import numpy as np
from scipy.special import expit, logsumexp

from napari_leafseg.evidence import channels
from napari_leafseg.training.targets import Targets

_FINE_WEIGHTS = np.array([3, 4, 6], np.float32)[:, None, None]  # plant, border, depth
_PIXELS_PER_LEAF = 96
_MARGIN = 2.5


def loss_and_gradients(
    fine: np.ndarray, coarse: np.ndarray, targets: Targets, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the loss for (channels, rows, columns) outputs, and its gradient in each."""
    loss, fine_gradient = _cross_entropy(fine, targets.fine, targets.weights * _FINE_WEIGHTS)
    gradient = np.zeros_like(coarse)
    known = targets.weights[channels.PLANT, ::2, ::2] > 0
    centre_loss, gradient[channels.CENTRE] = _cross_entropy(
        coarse[channels.CENTRE], targets.centre, 8 * known * (1 + 2 * targets.centre)
    )
    miss = (coarse[channels.DIRECTION] - targets.direction) * (targets.labels > 0)
    gradient[channels.DIRECTION] = 2 * miss / known.size
    embedding = coarse[channels.EMBEDDING] + channels.embedding_grid(*known.shape)
    embedding_loss, gradient[channels.EMBEDDING] = _embedding_loss(embedding, targets.labels, rng)
    loss += centre_loss + float((miss**2).sum()) / known.size + embedding_loss
    return loss, fine_gradient, gradient


def _cross_entropy(
    logits: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    weights = weights.astype(logits.dtype) / (logits.shape[-2] * logits.shape[-1])
    softplus = np.maximum(logits, 0) + np.log1p(np.exp(-abs(logits)))
    return float((weights * (softplus - truth * logits)).sum()), weights * (expit(logits) - truth)


def _embedding_loss(
    embedding: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Ask each pixel to lie near its own leaf's mean, and a margin away from the others'."""
    gradient = np.zeros((labels.size, len(embedding)), embedding.dtype)
    pixels = np.flatnonzero(labels)
    if not len(pixels):
        return 0.0, gradient.T.reshape(embedding.shape)
    pixels = pixels[labels.ravel()[pixels].argsort(kind="stable")]
    _, starts, areas = np.unique(labels.ravel()[pixels], return_index=True, return_counts=True)
    # Equal samples make each leaf count the same, as it does in the score.
    draws = rng.integers(areas[:, None], size=(len(areas), _PIXELS_PER_LEAF))
    drawn = pixels[starts[:, None] + draws]
    points = embedding.reshape(len(embedding), -1).T[drawn]
    means = points.mean(1)
    squared = ((points[:, :, None] - means) ** 2).sum(-1)  # (leaf, pixel, leaf)
    is_own = np.eye(len(areas))[:, None]
    own = (squared * is_own).sum(2, keepdims=True)
    normaliser = logsumexp(-squared, 2, keepdims=True)
    choice, distance = own + normaliser, np.sqrt(squared + 1e-6)
    crowding = np.maximum(_MARGIN - distance, 0) * (1 - is_own)
    trust = np.minimum(areas / 12, 1)[:, None, None]
    trust = 0.5 * trust / max(trust.sum(), 4) / _PIXELS_PER_LEAF

    # The cap keeps wrongly labelled pixels from dominating.
    losses = np.minimum(choice, 4) + 0.1 * choice + 0.5 * np.log1p(own)
    losses += 0.15 * (crowding**2).sum(2, keepdims=True)
    slopes = ((choice < 4) + 0.1) * (is_own - np.exp(-squared - normaliser))
    slopes = 2 * trust * (slopes + 0.5 * is_own / (1 + own) - 0.15 * crowding / distance)
    through_means = slopes.sum((0, 1))[:, None] * means - np.tensordot(
        slopes, points, ((0, 1), (0, 1))
    )
    direct = slopes.sum(2, keepdims=True) * points - slopes @ means
    np.add.at(gradient, drawn, direct + through_means[:, None] / _PIXELS_PER_LEAF)
    return float((trust * losses).sum()), gradient.T.reshape(embedding.shape)
