"""Gradient descent on the evidence network's weights."""

from collections.abc import Iterable, Iterator

import numpy as np

from napari_leafseg.evidence.channels import network_input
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
    for count, (fraction, examples) in enumerate(batches, start=1):
        loss, gradients = _gradients(network, examples, rng)
        step = rate * min(0.05 + fraction / _WARM_UP, 1, (1 - fraction) / (1 - _DECAY_FROM))
        norm = sum(float((gradient**2).sum()) for gradient in gradients.values()) ** 0.5
        for name, raw in gradients.items():
            gradient = raw * min(1.0, _LARGEST_GRADIENT / (norm + 1e-6))
            weights, momentum = network.weights[name], momenta[name]
            momentum += 0.1 * (gradient - momentum)
            if weights.ndim == 4 and weights[0].size >= 32:
                update = _orthogonalised(
                    (0.1 * gradient + 0.9 * momentum).reshape(len(weights), -1)
                )
                weights *= 1 - _WEIGHT_DECAY * step
                weights -= 0.2 * step * max(update.shape) ** 0.5 * update.reshape(weights.shape)
            else:
                squares[name] += 0.01 * (gradient**2 - squares[name])
                spread = np.sqrt(squares[name] / (1 - 0.99**count)) + 1e-8
                weights -= 2 * step / (1 - 0.9**count) * momentum / spread
        yield loss


def _gradients(
    network: TrainableNetwork, examples: list[Example], rng: np.random.Generator
) -> tuple[float, dict[str, np.ndarray]]:
    losses = []

    def of_outputs(
        index: int, fine: np.ndarray, coarse: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        loss, of_fine, of_coarse = loss_and_gradients(
            fine, coarse, targets_of(examples[index]), rng
        )
        losses.append(loss)
        return of_fine / len(examples), of_coarse / len(examples)

    images = network_input(np.stack([example.image for example in examples]))
    gradients = network.gradients(images, of_outputs)
    return float(np.mean(losses)), gradients


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Bring all singular values near 1, by five Newton-Schulz steps."""
    matrix = matrix / (np.linalg.norm(matrix) + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
