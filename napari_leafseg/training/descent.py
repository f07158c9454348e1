"""Gradient descent on the evidence network's weights."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from napari_leafseg.evidence.channels import network_input
from napari_leafseg.threads import in_threads
from napari_leafseg.training.examples import Example
from napari_leafseg.training.graph import TrainableNetwork
from napari_leafseg.training.loss import loss_and_gradients
from napari_leafseg.training.targets import targets_of

Batches = Iterable[tuple[float, list[Example]]]
"""The fraction of the schedule that has passed, and examples of one size."""

_WARM_UP = 0.02
_DECAY_FROM = 0.35
_LARGEST_GRADIENT = 5.0
_WEIGHT_DECAY = 0.05


def descend(network: TrainableNetwork, batches: Batches, rate: float) -> Iterator[float]:
    """Train `network` in place, and yield the loss after each step.

    Kernels follow their orthogonalised momentum (Muon, Jordan et al. 2024), the rest Adam.
    """
    rng = np.random.default_rng(0)
    momenta = {name: np.zeros_like(network.weights[name]) for name in network.trained}
    squares = {name: np.zeros_like(network.weights[name]) for name in network.trained}

    def update(name: str, gradient: np.ndarray, *, scale: float, step: float, count: int) -> None:
        gradient, weights, momentum = gradient * scale, network.weights[name], momenta[name]
        momentum += 0.1 * (gradient - momentum)
        if weights.ndim == 4 and weights[0].size >= 32:
            turn = _orthogonalised((0.1 * gradient + 0.9 * momentum).reshape(len(weights), -1))
            weights *= 1 - _WEIGHT_DECAY * step
            weights -= 0.2 * step * max(turn.shape) ** 0.5 * turn.reshape(weights.shape)
        else:
            squares[name] += 0.01 * (gradient**2 - squares[name])
            spread = np.sqrt(squares[name] / (1 - 0.99**count)) + 1e-8
            weights -= 2 * step / (1 - 0.9**count) * momentum / spread

    # BLAS's own threads wait for each other, and crawl on a busy machine.
    with threadpool_limits(1, "blas"):
        for count, (fraction, examples) in enumerate(batches, start=1):
            loss, gradients = _gradients(network, examples, rng.spawn(len(examples)))
            step = rate * min(0.05 + fraction / _WARM_UP, 1, (1 - fraction) / (1 - _DECAY_FROM))
            norm = sum(float((gradient**2).sum()) for gradient in gradients.values()) ** 0.5
            scale = min(1.0, _LARGEST_GRADIENT / (norm + 1e-6))
            updater = partial(update, scale=scale, step=step, count=count)
            in_threads(updater, gradients, gradients.values())
            yield loss


def _gradients(
    network: TrainableNetwork, examples: list[Example], rngs: list[np.random.Generator]
) -> tuple[float, dict[str, np.ndarray]]:
    losses = np.zeros(len(examples))

    def of_outputs(
        index: int, fine: np.ndarray, coarse: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        losses[index], of_fine, of_coarse = loss_and_gradients(
            fine, coarse, targets_of(examples[index]), rngs[index]
        )
        return of_fine / len(examples), of_coarse / len(examples)

    images = network_input(np.stack([example.image for example in examples]))
    gradients = network.gradients(images, of_outputs)
    return float(losses.mean()), gradients


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Bring all singular values near 1, by five Newton-Schulz steps."""
    matrix = matrix / (np.linalg.norm(matrix) + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
