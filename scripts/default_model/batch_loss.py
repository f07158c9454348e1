"""The mean of `training.loss` over a batch, in PyTorch: NumPy would leave a GPU idle."""

from functools import cache

import torch
from feed import MOST_LEAVES, Batch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from napari_leafseg.evidence import channels
from napari_leafseg.training.loss import FINE_WEIGHTS, MARGIN


def batch_loss(fine: torch.Tensor, coarse: torch.Tensor, batch: Batch) -> torch.Tensor:
    pixels = cross_entropy(fine, batch["fine"], batch["weights"], reduction="none").mean((0, 2, 3))
    loss = sum(mean * float(weight) for mean, weight in zip(pixels, FINE_WEIGHTS.flat, strict=True))
    known, centre = batch["weights"][:, channels.PLANT, ::2, ::2] > 0, batch["centre"][:, 0]
    loss += cross_entropy(coarse[:, channels.CENTRE], centre, 8 * known * (1 + 2 * centre))
    miss = (coarse[:, channels.DIRECTION] - batch["direction"]) * (batch["labels"] > 0)
    embedding = coarse[:, channels.EMBEDDING] + _grid(coarse.shape[-1], coarse.device)
    return loss + 2 * miss.square().mean() + _embedding_loss(embedding, batch["labels"])


@cache
def _grid(side: int, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(channels.embedding_grid(side, side)).to(device)


def _embedding_loss(embedding: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    points = embedding.flatten(2).mT
    ids = torch.arange(1, MOST_LEAVES + 1, device=labels.device)
    is_own = (labels.flatten(1)[..., None] == ids).float()  # (crop, pixel, leaf)
    areas = is_own.sum(1)
    shares = is_own / areas.clamp(min=1)[:, None]
    means = shares.mT @ points
    trust = (areas / 12).clamp(max=1)
    trust = shares @ (0.5 * trust / trust.sum(1, keepdim=True).clamp(min=4))[..., None]
    # A quarter of the pixels says as much, at a quarter of the cost.
    drawn = torch.randperm(points.shape[1], device=labels.device)[::4]
    points, is_own, trust = points[:, drawn], is_own[:, drawn], 4 * trust[:, drawn, 0]
    lengths = means.square().sum(2) + 1e4 * (areas == 0)
    squared = (points.square().sum(2)[..., None] - 2 * points @ means.mT + lengths[:, None]).relu()
    own = (squared * is_own).sum(2)
    choice = own + torch.logsumexp(-squared, 2)
    crowding = (MARGIN - (squared + 1e-4).sqrt()).relu() * (1 - is_own)
    losses = choice.clamp(max=4) + 0.1 * choice + 0.5 * own.log1p()
    return (trust * (losses + 0.15 * crowding.square().sum(2))).sum(1).mean()
