"""Run the evidence network on an image, with ONNX Runtime."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence import channels
from napari_leafseg.threads import core_count

_TILE = 1024
_CONTEXT = 128


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the pixels of an (H, W) image say. The last three maps have half the resolution."""

    plant: np.ndarray
    """Probability of lying on a leaf."""
    border: np.ndarray
    """Probability of lying on a border between two leaves."""
    depth: np.ndarray
    """How far within its leaf a pixel lies, from 0 on the edge to 1."""
    embedding: np.ndarray
    """(6, H/2, W/2): alike for the pixels of one leaf."""
    direction: np.ndarray
    """(2, H/2, W/2): towards the centre of the pixel's plant, and shorter where unsure."""
    centre: np.ndarray
    """(H/2, W/2): peaks, of up to 1, at rosette centres."""


class Network:
    def __init__(self, onnx: bytes) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise LeafsegError(
                f"ONNX Runtime cannot be loaded ({error}). On Windows it needs Microsoft's latest "
                "Visual C++ Redistributable, and a napari with PyQt6, not PyQt5."
            ) from error

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = core_count()  # Its own count ignores a job's allotted cores.
        # Idle threads would otherwise spin while the leaves are being fitted.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # its own errors have no common base
            raise ValueError(f"The network cannot be run: {error}") from error

    def run(
        self, rgb: np.ndarray, outputs: tuple[str, ...] = ("fine", "coarse")
    ) -> list[np.ndarray]:
        """Return raw (channels, rows, columns) outputs, padded at the bottom and right."""
        padding = [(0, -side % channels.STRIDE) for side in rgb.shape[:2]]
        image = channels.network_input(np.pad(rgb, [*padding, (0, 0)], mode="edge")[None])
        return [output[0] for output in self._session.run(list(outputs), {"image": image})]

    def evidence(self, rgb: np.ndarray) -> Evidence:
        """Read an (H, W, 3) uint8 image. A large one is read in tiles, to bound the memory."""
        rows, columns = rgb.shape[:2]
        fine = np.empty((channels.FINE_CHANNELS, rows, columns), np.float32)
        coarse = np.empty(
            (channels.COARSE_CHANNELS, (rows + 1) // 2, (columns + 1) // 2), np.float32
        )
        for top in range(0, rows, _TILE):
            for left in range(0, columns, _TILE):
                above, beside = min(top, _CONTEXT), min(left, _CONTEXT)
                reach = _TILE + _CONTEXT
                outputs = self.run(rgb[top - above : top + reach, left - beside : left + reach])
                for whole, tile, step in zip((fine, coarse), outputs, (1, 2), strict=True):
                    part = whole[:, top // step :, left // step :][
                        :, : _TILE // step, : _TILE // step
                    ]
                    part[:] = tile[:, above // step :, beside // step :][
                        :, : part.shape[1], : part.shape[2]
                    ]
        expit(fine, out=fine)
        return Evidence(
            fine[channels.PLANT],
            fine[channels.BORDER],
            fine[channels.DEPTH],
            coarse[channels.EMBEDDING] + channels.embedding_grid(*coarse.shape[1:]),
            coarse[channels.DIRECTION],
            expit(coarse[channels.CENTRE]),
        )
