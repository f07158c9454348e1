"""Gradients by NumPy alone, for quick training. Batch statistics stay as they are.

Each operator takes (rows, columns, channels) and returns its result, with the function from the
result's gradient to those of its inputs.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_leafseg.threads import in_threads
from napari_leafseg.training.graph import OutputGradients, Step, TrainableNetwork

Backward = Callable[[np.ndarray], tuple[np.ndarray, ...]]


class NumpyNetwork(TrainableNetwork):
    def gradients(self, images: np.ndarray, of_outputs: OutputGradients) -> dict[str, np.ndarray]:
        def of_image(index: int, image: np.ndarray) -> dict[str, np.ndarray]:
            values, tape = {"image": np.moveaxis(image, 0, -1), **self.weights}, []
            for step in self.steps:
                values[step.output], backward = _apply(step, *(values[n] for n in step.inputs))
                tape.append(backward)
            fine, coarse = (np.moveaxis(values[name], -1, 0).copy() for name in ("fine", "coarse"))
            fine, coarse = (np.moveaxis(g, 0, -1).copy() for g in of_outputs(index, fine, coarse))
            slopes = {"fine": fine, "coarse": coarse}
            for step in reversed(self.steps):
                results = tape.pop()(slopes.pop(step.output))
                for name, slope in zip(step.inputs, results, strict=False):
                    slopes[name] = slopes[name] + slope if name in slopes else slope
            return slopes

        by_image = in_threads(of_image, range(len(images)), images)
        return {name: np.sum([slopes[name] for slopes in by_image], 0) for name in self.trained}


def _apply(step: Step, x: np.ndarray, *rest: np.ndarray) -> tuple[np.ndarray, Backward]:
    match step.kind:
        case "Conv":
            return _convolve(x, rest, step.attributes["strides"][0], step.attributes["pads"][0])
        case "BatchNormalization":
            return _normalise(x, *rest)
        case "Relu":
            return np.maximum(x, 0), lambda slope: (slope * (x > 0),)
        case "Add":
            return x + rest[0], lambda slope: (slope, slope)
        case "Resize":
            down, across = _doubling(x.shape[0]), _doubling(x.shape[1])
            return _mix(x, down, across), lambda slope: (_mix(slope, down.T, across.T),)
        case "DepthToSpace":
            rows, columns, _ = x.shape
            spread = x.reshape(rows, columns, -1, 2, 2).transpose(0, 3, 1, 4, 2)
            return spread.reshape(2 * rows, 2 * columns, -1), lambda slope: (
                slope.reshape(spread.shape).transpose(0, 2, 4, 1, 3).reshape(x.shape),
            )
    raise NotImplementedError(f"ONNX operator {step.kind}")


def _patches(x: np.ndarray, size: int, stride: int, pad: int) -> np.ndarray:
    padded = np.zeros((x.shape[0] + 2 * pad, x.shape[1] + 2 * pad, x.shape[2]), x.dtype)
    padded[pad : pad + x.shape[0], pad : pad + x.shape[1]] = x
    windows = sliding_window_view(padded, (size, size, x.shape[2]))[::stride, ::stride]
    return windows.reshape(-1, size * size * x.shape[2])


def _convolve(
    x: np.ndarray, weights: tuple[np.ndarray, ...], stride: int, pad: int
) -> tuple[np.ndarray, Backward]:
    kernel = weights[0].transpose(2, 3, 1, 0)
    size, _, before, after = kernel.shape
    patches, matrix = _patches(x, size, stride, pad), kernel.reshape(-1, after)
    rows, columns = x.shape[0] // stride, x.shape[1] // stride
    y = (patches @ matrix).reshape(rows, columns, after)

    def backward(slope: np.ndarray) -> tuple[np.ndarray, ...]:
        flat = slope.reshape(-1, after)
        if stride == 1:
            turned = kernel[::-1, ::-1].swapaxes(2, 3).reshape(-1, before)
            of_x = (_patches(slope, size, 1, pad) @ turned).reshape(x.shape)
        else:
            parts = (flat @ matrix.T).reshape(rows, columns, size, size, before)
            of_x = np.zeros((x.shape[0] + size, x.shape[1] + size, before), x.dtype)
            for i, j in np.ndindex(size, size):
                of_x[i::stride, j::stride][:rows, :columns] += parts[:, :, i, j]
            of_x = of_x[pad : pad + x.shape[0], pad : pad + x.shape[1]]
        of_kernel = (patches.T @ flat).reshape(kernel.shape).transpose(3, 2, 0, 1)
        return (of_x, of_kernel, _total(slope)) if len(weights) > 1 else (of_x, of_kernel)

    return y + weights[1] if len(weights) > 1 else y, backward


def _normalise(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, Backward]:
    precision = 1 / np.sqrt(variance + 1e-5)
    # Tiled to whole rows, since NumPy broadcasts slowly along a short last axis.
    gain, offset = (
        np.tile(values, (x.shape[1], 1))
        for values in (scale * precision, bias - mean * scale * precision)
    )

    def backward(slope: np.ndarray) -> tuple[np.ndarray, ...]:
        of_bias = _total(slope)
        return slope * gain, (_total(slope * x) - mean * of_bias) * precision, of_bias

    return x * gain + offset, backward


def _total(x: np.ndarray) -> np.ndarray:
    return x.sum(0).sum(0)


@cache
def _doubling(size: int) -> np.ndarray:
    """Return the (2 size, size) matrix of linear interpolation."""
    at = (np.arange(2 * size) / 2 - 0.25).clip(0, size - 1)
    return np.maximum(1 - abs(at[:, None] - np.arange(size)), 0).astype(np.float32)


def _mix(x: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return across @ (down @ x.reshape(len(x), -1)).reshape(len(down), *x.shape[1:])
