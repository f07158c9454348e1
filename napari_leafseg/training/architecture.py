"""The evidence network, a small U-Net, written down once as an ONNX graph."""

from itertools import pairwise

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from napari_leafseg.evidence.channels import COARSE_CHANNELS, FINE_CHANNELS

WIDTHS = (16, 32, 64, 96, 128)
HEAD_WIDTH = 24


class _Builder:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def weight(self, values: np.ndarray) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def node(self, kind: str, *inputs: str, name: str = "", **attributes: object) -> str:
        name = name or f"x{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))  # type: ignore[arg-type]
        return name

    def conv(self, x: str, before: int, after: int, size: int = 3, stride: int = 1) -> str:
        """Convolution and batch normalisation."""
        kernel = self.rng.normal(0, (before * size**2) ** -0.5, (after, before, size, size))
        pads = [(size - 1) // 2] * 4
        x = self.node("Conv", x, self.weight(kernel), strides=[stride] * 2, pads=pads)
        statistics = [self.weight(np.full(after, value)) for value in (1, 0, 0, 1)]
        return self.node("BatchNormalization", x, *statistics)

    def relu(self, x: str, name: str = "") -> str:
        return self.node("Relu", x, name=name)

    def residual(self, x: str, width: int) -> str:
        inner = self.conv(self.relu(self.conv(x, width, width)), width, width)
        return self.relu(self.node("Add", x, inner))

    def head(self, x: str, channels: int, name: str) -> str:
        kernel = self.weight(self.rng.normal(0, 0.05, (channels, HEAD_WIDTH, 1, 1)))
        bias = self.weight(np.zeros(channels))
        return self.node("Conv", x, kernel, bias, name=name, strides=[1, 1], pads=[0] * 4)


def new_network(rng: np.random.Generator) -> bytes:
    """Return an untrained network from `image` to `fine` and `coarse` (see evidence.channels)."""
    net = _Builder(rng)
    x = net.relu(net.conv("image", 3, WIDTHS[0], size=4, stride=2))
    skips = [net.relu(net.conv(x, WIDTHS[0], WIDTHS[0]))]
    for before, width in pairwise(WIDTHS):
        skips.append(net.residual(net.relu(net.conv(skips[-1], before, width, stride=2)), width))
    x, before = skips.pop(), WIDTHS[-1]
    for width in reversed(WIDTHS[:-1]):
        x = net.conv(x, before, width, size=1)
        x = net.node("Resize", x, "", net.weight(np.array([1, 1, 2, 2])), mode="linear")
        x, before = net.relu(net.node("Add", x, skips.pop())), width
        if width in WIDTHS[1:3]:
            x = net.residual(x, width)
        elif skips:
            x = net.relu(net.conv(x, width, width))
    x = net.relu(net.conv(x, before, HEAD_WIDTH), name="features")
    net.node(
        "DepthToSpace",
        net.head(x, 4 * FINE_CHANNELS, "packed"),
        name="fine",
        blocksize=2,
        mode="CRD",
    )
    net.head(x, COARSE_CHANNELS, "coarse")

    def tensor(name: str, channels: int) -> onnx.ValueInfoProto:
        shape = ["batch", channels, f"{name}_rows", f"{name}_columns"]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)  # type: ignore[arg-type]

    outputs = [tensor("fine", FINE_CHANNELS), tensor("coarse", COARSE_CHANNELS)]
    graph = helper.make_graph(net.nodes, "evidence", [tensor("image", 3)], outputs, net.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()
