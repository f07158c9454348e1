"""A model's ONNX network, opened up so that its weights can be trained in place."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OutputGradients = Callable[[int, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From an image's place in the batch and its `fine` and `coarse` outputs to their gradients."""


@dataclass(frozen=True)
class Step:
    kind: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]


class TrainableNetwork(ABC):
    def __init__(self, network: bytes) -> None:
        self._model = onnx.load_from_string(network)
        graph = self._model.graph
        self.weights = {w.name: numpy_helper.to_array(w).copy() for w in graph.initializer}
        self.steps = [
            Step(
                node.op_type,
                [name for name in node.input if name],
                node.output[0],
                {a.name: helper.get_attribute_value(a) for a in node.attribute},
            )
            for node in graph.node
        ]
        self.trained = [
            name
            for step in self.steps
            if step.kind in ("Conv", "BatchNormalization")
            for name in step.inputs[1:3]
        ]

    @abstractmethod
    def gradients(self, images: np.ndarray, of_outputs: OutputGradients) -> dict[str, np.ndarray]:
        """Return the gradient of each trained weight, summed over (N, 3, H, W) `images`."""

    def to_onnx(self) -> bytes:
        """Return the same graph with the present weights."""
        for tensor in self._model.graph.initializer:
            tensor.CopyFrom(numpy_helper.from_array(self.weights[tensor.name], tensor.name))
        return self._model.SerializeToString()
