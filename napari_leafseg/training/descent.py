"""Gradient descent on the evidence network's weights, in PyTorch."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch.nn import functional

from napari_leafseg.evidence import channels
from napari_leafseg.training.examples import Example
from napari_leafseg.training.targets import Targets, targets_of
from napari_leafseg.training.torch_network import TorchNetwork

_FINE_WEIGHTS = (3.0, 4.0, 6.0)  # plant, border, depth
_PIXELS_PER_LEAF = 96
_WARM_UP = 0.02
_DECAY_FROM = 0.35


def descend(
    network: bytes,
    batches: Iterable[tuple[float, list[Example]]],
    *,
    rate: float,
    on_step: Callable[[float, float, TorchNetwork], None],
) -> bytes:
    """Train `network` on (fraction of the schedule, examples of one size) and return it.

    `on_step` gets the fraction, the loss and the network after each step.
    """
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    net = TorchNetwork(network).to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [p for p in net.parameters() if p.ndim == 4 and p[0].numel() >= 32]
    others = [p for p in net.parameters() if not any(p is kernel for kernel in kernels)]
    adam = torch.optim.Adam(others, betas=(0.9, 0.99))
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    rng = np.random.default_rng(0)
    for fraction, examples in batches:
        images = torch.from_numpy(channels.network_input(np.stack([e.image for e in examples])))
        fine, coarse = net(images.to(device, memory_format=torch.channels_last))
        loss = _loss(fine, coarse, [targets_of(example) for example in examples], rng)
        net.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        step = rate * min(0.05 + fraction / _WARM_UP, 1, (1 - fraction) / (1 - _DECAY_FROM))
        adam.param_groups[0]["lr"] = 2 * step
        adam.step()
        _muon_step(kernels, momenta, step)
        on_step(fraction, loss.item(), net)
    return net.to_onnx()


@torch.no_grad()
def _muon_step(kernels: list[torch.nn.Parameter], momenta: list[torch.Tensor], step: float) -> None:
    """Step along the orthogonalised momentum (Muon, Jordan et al. 2024).

    torch.optim.Muon takes matrices only, and works in bfloat16, which most laptop CPUs lack.
    """
    for kernel, momentum in zip(kernels, momenta, strict=True):
        assert kernel.grad is not None
        momentum.lerp_(kernel.grad, 0.1)
        update = kernel.grad.lerp(momentum, 0.9).flatten(1)
        update /= update.norm() + 1e-9
        for _ in range(5):
            gram = update @ update.T
            update = torch.addmm(update, 2.0315 * gram @ gram - 4.775 * gram, update, beta=3.4445)
        kernel.mul_(1 - 0.05 * step)
        kernel.sub_(update.view(kernel.shape), alpha=0.2 * step * max(update.shape) ** 0.5)


def _loss(
    fine: torch.Tensor, coarse: torch.Tensor, targets: list[Targets], rng: np.random.Generator
) -> torch.Tensor:
    def stacked(field: str) -> torch.Tensor:
        return torch.from_numpy(np.stack([getattr(t, field) for t in targets])).to(fine.device)

    weights = stacked("weights")
    scaled = weights * fine.new_tensor(_FINE_WEIGHTS)[:, None, None]
    loss = 3 * functional.binary_cross_entropy_with_logits(fine, stacked("fine"), scaled)
    known = weights[:, channels.PLANT, ::2, ::2] > 0
    bumps = stacked("centre")
    loss += 8 * functional.binary_cross_entropy_with_logits(
        coarse[:, channels.CENTRE], bumps, known * (1 + 2 * bumps)
    )
    miss = (coarse[:, channels.DIRECTION] - stacked("direction")).square().sum(1)
    loss += (miss * (stacked("labels") > 0)).mean()
    grid = torch.from_numpy(channels.embedding_grid(*coarse.shape[2:])).to(fine.device)
    embeddings = (coarse[:, channels.EMBEDDING] + grid).flatten(2).unbind()
    for embedding, target in zip(embeddings, targets, strict=True):
        loss += _embedding_loss(embedding, target.labels.ravel(), rng) / len(targets)
    return loss


def _embedding_loss(
    embedding: torch.Tensor, labels: np.ndarray, rng: np.random.Generator
) -> torch.Tensor | float:
    """Ask pixels to lie nearest their own leaf's mean: within 1 of it, and over 2 from others."""
    pixels = np.flatnonzero(labels)
    if not len(pixels):
        return 0.0
    pixels = pixels[labels[pixels].argsort(kind="stable")]
    _, starts, areas = np.unique(labels[pixels], return_index=True, return_counts=True)
    # Equal samples make each leaf count the same, as it does in the score.
    drawn = starts[:, None] + rng.integers(areas[:, None], size=(len(areas), _PIXELS_PER_LEAF))
    points = embedding.T[torch.from_numpy(pixels[drawn]).to(embedding.device)]
    squared = (points[:, :, None] - points.mean(1)).square().sum(-1)
    own = squared.diagonal(dim1=0, dim2=2).T
    choice = own + torch.logsumexp(-squared, 2)
    rivals = 1 - torch.eye(len(areas), device=embedding.device)[:, None]
    push = (functional.relu(2.5 - (squared + 1e-6).sqrt()).square() * rivals).sum(2)
    by_leaf = (choice.clamp(max=4) + 0.1 * choice + 0.5 * own.log1p() + 0.15 * push).mean(1)
    trust = by_leaf.new_tensor(np.minimum(areas / 12, 1))
    return 0.5 * (by_leaf * trust).sum() / trust.sum().clamp(min=4)
