"""Run a model's ONNX network in PyTorch, so that its weights can be trained in place."""

import onnx
import torch
from onnx import helper, numpy_helper
from torch.nn import functional


class TorchNetwork(torch.nn.Module):
    def __init__(self, network: bytes) -> None:
        super().__init__()
        self.model = onnx.load_from_string(network)
        self.steps = [
            (
                node.op_type,
                list(node.input),
                node.output[0],
                {a.name: helper.get_attribute_value(a) for a in node.attribute},
            )
            for node in self.model.graph.node
        ]
        trained = {"Conv": slice(1, 3), "BatchNormalization": slice(1, 3)}
        parameters = {
            name
            for kind, inputs, _, _ in self.steps
            for name in inputs[trained.get(kind, slice(0))]
        }
        for tensor in self.model.graph.initializer:
            values = torch.from_numpy(numpy_helper.to_array(tensor).copy())
            if tensor.name in parameters:
                self.register_parameter(tensor.name, torch.nn.Parameter(values))
            else:
                self.register_buffer(tensor.name, values)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the `fine` and `coarse` outputs for a batch of images."""
        values = {"image": image, **dict(self.named_parameters()), **dict(self.named_buffers())}
        for kind, inputs, output, attributes in self.steps:
            x, *rest = (values[name] for name in inputs if name)
            match kind:
                case "Conv":
                    stride, padding = attributes["strides"], attributes["pads"][:2]
                    x = functional.conv2d(x, *rest, stride=stride, padding=padding)  # type: ignore[misc]
                case "BatchNormalization":
                    scale, bias, mean, variance = rest
                    x = functional.batch_norm(x, mean, variance, scale, bias, self.training, 0.03)
                case "Relu":
                    x = functional.relu(x)
                case "Add":
                    x = x + rest[0]
                case "Resize":
                    x = functional.interpolate(x, scale_factor=2, mode="bilinear")
                case "DepthToSpace":
                    x = functional.pixel_shuffle(x.contiguous(), attributes["blocksize"])
                case _:
                    raise NotImplementedError(f"ONNX operator {kind}")
            values[output] = x
        return values["fine"], values["coarse"]

    def to_onnx(self) -> bytes:
        """Return the same graph with the present weights."""
        for tensor in self.model.graph.initializer:
            values = getattr(self, tensor.name).detach().cpu().contiguous().numpy()
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
        return self.model.SerializeToString()
