import struct
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

R1, R2, B, OFFSET = 15000.0, 0.0125, 1400.0, -6000


def signal(celsius):
    return R1 / (R2 * (np.exp(B / (celsius + 273.15)) - 1)) - OFFSET


@pytest.fixture(scope="session")
def write_flir():
    """Save a scene at emissivity 0.9 in a room of 40 °C, from a camera set to emissivity 1."""

    def write(path, scene, seconds=1.6e9, order="<", png=False):
        counts = np.rint(0.9 * signal(scene.astype(float)) + 0.1 * signal(40)).astype(f"{order}u2")
        data = counts.tobytes()
        if png:
            Image.fromarray(counts.byteswap()).save(buffer := BytesIO(), "PNG")
            data = buffer.getvalue()
        raw = struct.pack(f"{order}3H26x", 2, *scene.shape[::-1]) + data
        camera = bytearray(920)
        for offset, layout, *values in [
            (0, "H", 2),
            (32, "6f4xf", 1, 0, 293.15, 293.15, 293.15, 1, 0.5),
            (88, "3f", R1, B, 1),
            (112, "5f", 0.006569, 0.01262, -0.002276, -0.00667, 1.9),
            (776, "if", OFFSET, R2),
            (900, "IIh", int(seconds), 250, 180),
        ]:
            struct.pack_into(order + layout, camera, offset, *values)
        container = b"FFF\0" + struct.pack(">16x3I32x", 100, 64, 2)
        container += struct.pack(">H10xII12xH10xII12x", 32, 128, 920, 1, 1048, len(raw))
        container += camera + raw
        Image.new("RGB", (32, 24)).save(picture := BytesIO(), "JPEG")
        segment = b"\xff\xe1" + struct.pack(">H", len(container) + 10) + b"FLIR\0\1\0\0" + container
        path.write_bytes(b"\xff\xd8" + segment + picture.getvalue()[2:])

    return write
