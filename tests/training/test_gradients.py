import numpy as np
import pytest

from napari_leafseg.evidence.channels import network_input
from napari_leafseg.evidence.network import Network
from napari_leafseg.io.models import default_model
from napari_leafseg.simulate import simulate_plant
from napari_leafseg.training.architecture import new_network
from napari_leafseg.training.descent import descend
from napari_leafseg.training.examples import Example
from napari_leafseg.training.loss import loss_and_gradients
from napari_leafseg.training.numpy_network import NumpyNetwork
from napari_leafseg.training.targets import targets_of
from napari_leafseg.training.torch_network import TorchNetwork

EXAMPLE = Example.from_scene(simulate_plant(3, size=64, modality="colour", leaf_count=6))


def test_the_loss_gradient_matches_finite_differences():
    rng, targets = np.random.default_rng(0), targets_of(EXAMPLE)
    outputs = [rng.normal(size=(3, 64, 64)), rng.normal(0, 0.5, size=(9, 32, 32))]

    def loss(fine, coarse):
        return loss_and_gradients(fine, coarse, targets, np.random.default_rng(1))

    for which, gradient in enumerate(loss(*outputs)[1:]):
        for channel in range(len(gradient)):
            steps = [np.zeros_like(output) for output in outputs]
            steps[which][channel] = 1e-6 * rng.normal(size=gradient.shape[1:])
            up, down = (
                loss(*(x + sign * step for x, step in zip(outputs, steps, strict=True)))[0]
                for sign in (1, -1)
            )
            assert (gradient * steps[which]).sum() == pytest.approx((up - down) / 2, rel=1e-3)


def test_numpy_pytorch_and_onnx_runtime_are_the_same_network():
    onnx, seen, gradients = default_model().onnx, [], []

    def of_outputs(index, fine, coarse):
        seen.append((fine, coarse))
        return np.sin(fine / 9), np.cos(coarse / 9)

    for network in NumpyNetwork(onnx), TorchNetwork(onnx, exact=True):
        gradients.append(network.gradients(network_input(EXAMPLE.image[None]), of_outputs))
    for outputs in seen:
        for output, expected in zip(outputs, Network(onnx).run(EXAMPLE.image), strict=True):
            np.testing.assert_allclose(output, expected, atol=0.01)
    for name, expected in gradients[1].items():
        assert np.linalg.norm(gradients[0][name] - expected) <= 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("backend", [NumpyNetwork, TorchNetwork])
def test_descent_learns_an_example(backend):
    network = backend(new_network(np.random.default_rng(0)))
    losses = list(descend(network, ((step / 25, [EXAMPLE] * 2) for step in range(25)), 0.003))
    assert losses[-1] < 0.7 * losses[0]
