"""Gradients by PyTorch, on a GPU where there is one. Batch statistics follow the new data."""

import numpy as np
import torch
from torch.nn import functional

from napari_leafseg.threads import in_threads
from napari_leafseg.training.graph import OutputGradients, TrainableNetwork

_STATISTICS_MOMENTUM = 0.03


class TorchNetwork(TrainableNetwork):
    def __init__(self, network: bytes, *, exact: bool = False) -> None:
        """With `exact`, batch statistics stay as they are, and all arithmetic is in float32."""
        super().__init__(network)
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        self._device = accelerator or torch.device("cpu")
        # Twice as fast or more where the processor has it, and far slower where it has not.
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        self._bfloat16 = native and not (accelerator or exact)
        self._adapt_statistics = not exact

    def gradients(self, images: np.ndarray, of_outputs: OutputGradients) -> dict[str, np.ndarray]:
        values = {name: self._tensor(array) for name, array in self.weights.items()}
        trained = [values[name].requires_grad_() for name in self.trained]
        values["image"] = self._tensor(images)
        with torch.autocast("cpu", enabled=self._bfloat16):
            self._forward(values)
        for name in self.weights.keys() - self.trained:
            self.weights[name] = values[name].numpy(force=True)
        outputs = values["fine"].float(), values["coarse"].float()
        fine, coarse = (output.contiguous().numpy(force=True) for output in outputs)
        by_image = in_threads(of_outputs, range(len(images)), fine, coarse)
        slopes = [self._tensor(np.stack(arrays)) for arrays in zip(*by_image, strict=True)]
        gradients = torch.autograd.grad(outputs, trained, slopes)
        return {n: g.numpy(force=True) for n, g in zip(self.trained, gradients, strict=True)}

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
        return torch.from_numpy(array).to(self._device).contiguous(memory_format=layout)

    def _forward(self, values: dict[str, torch.Tensor]) -> None:
        for step in self.steps:
            x, *rest = (values[name] for name in step.inputs)
            match step.kind:
                case "Conv":
                    stride, padding = step.attributes["strides"], step.attributes["pads"][:2]
                    x = functional.conv2d(x, rest[0], (*rest, None)[1], stride, padding)
                case "BatchNormalization":
                    scale, bias, mean, variance = rest
                    x = functional.batch_norm(
                        x, mean, variance, scale, bias, self._adapt_statistics, _STATISTICS_MOMENTUM
                    )
                case "Relu":
                    x = functional.relu(x)
                case "Add":
                    x = x + rest[0]
                case "Resize":
                    x = functional.interpolate(x, scale_factor=2, mode="bilinear")
                case "DepthToSpace":
                    x = functional.pixel_shuffle(x, 2)
                case _:
                    raise NotImplementedError(f"ONNX operator {step.kind}")
            values[step.output] = x
