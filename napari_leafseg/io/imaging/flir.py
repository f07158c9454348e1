"""FLIR radiometric JPEGs: the raw counts and calibration in their APP1 segments, and their °C."""

import struct
from dataclasses import dataclass
from datetime import datetime, timedelta
from io import BytesIO

import numpy as np
from PIL import Image

ZERO_C = 273.15
JPEG_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif"})

_RAW_DATA, _CAMERA_INFO = 1, 32
_LARGEST_SENSOR = 25_000_000


@dataclass(frozen=True)
class Conditions:
    """What the user knows better than the camera did. None takes the file's own setting."""

    emissivity: float | None = None
    distance: float | None = None
    """In metres."""
    humidity: float | None = None
    """Relative, in percent."""
    air: float | None = None
    """In °C, as is `reflected`."""
    reflected: float | None = None


class Thermogram:
    """The FFF container of one JPEG. Its layout is that of ExifTool's table of FLIR tags."""

    def __init__(self, container: bytes) -> None:
        order = ">" if 100 <= int.from_bytes(container[20:24]) < 200 else "<"
        directory, count = struct.unpack_from(f"{order}II", container, 24)
        entries = struct.iter_unpack(f"{order}H10xII12x", container[directory:][: 32 * count])
        records = {kind: container[start : start + size] for kind, start, size in entries}
        if _RAW_DATA not in records or _CAMERA_INFO not in records:
            raise ValueError("its thermal data is incomplete")
        self._raw, self._camera = records[_RAW_DATA], records[_CAMERA_INFO]

    @property
    def time(self) -> datetime:
        """The local time of capture, to the millisecond."""
        seconds, fraction, behind = _fields(self._camera, 900, "IIh")
        since = timedelta(seconds=seconds, milliseconds=fraction & 0xFFFF, minutes=-behind)
        return datetime(1970, 1, 1) + since

    @property
    def conditions(self) -> Conditions:
        """What was set on the camera."""
        emissivity, distance, reflected, air, humidity = _fields(self._camera, 32, "4f12xf")
        percent = humidity if humidity > 2 else 100 * humidity  # some cameras store percent
        return Conditions(emissivity, distance, percent, air - ZERO_C, reflected - ZERO_C)

    @property
    def size(self) -> tuple[int, int]:
        """The sensor's width and height."""
        return _fields(self._raw, 2, "HH")

    def counts(self) -> np.ndarray:
        width, height = self.size
        if not 0 < width * height <= _LARGEST_SENSOR:
            raise ValueError(f"its thermal image is {width} x {height} pixels")
        data = self._raw[32:]
        if not data.startswith(b"\x89PNG"):
            return np.frombuffer(data, f"{_order(self._raw)}u2", width * height).reshape(-1, width)
        picture = Image.open(BytesIO(data), formats=["PNG"])
        if picture.size != self.size or len(picture.getbands()) > 1:
            raise ValueError("its thermal image is not as it states")
        stored = np.array(picture).astype(np.uint16)
        # Most cameras, not all, write their PNG in the wrong byte order, where it is noise.
        return min(stored.byteswap(), stored, key=lambda c: np.abs(np.diff(c.astype(int))).sum())

    def celsius(self, overrides: Conditions) -> np.ndarray:
        """Return (H, W) float32 °C, with the air as one path, as FLIR Tools has it."""
        stored = vars(self.conditions)
        emissivity, distance, humidity, air, reflected = (
            stored[name] if value is None else value for name, value in vars(overrides).items()
        )
        window, clear = _fields(self._camera, 48, "2f")
        r1, b, f = _fields(self._camera, 88, "3f")
        alpha1, alpha2, beta1, beta2, x = _fields(self._camera, 112, "5f")
        o, r2 = _fields(self._camera, 776, "if")

        def signal(celsius: float) -> float:
            return r1 / (r2 * (np.exp(b / np.float64(celsius + ZERO_C)) - f)) - o

        with np.errstate(all="ignore"):  # counts outside the calibration become NaN
            saturation = np.exp(np.polyval([6.8455e-7, -2.7816e-4, 0.06939, 1.5587], air))
            water, path = np.sqrt(humidity / 100 * saturation), np.sqrt(distance)
            tau = x * np.exp(-path * (alpha1 + beta1 * water))
            tau += (1 - x) * np.exp(-path * (alpha2 + beta2 * water))
            seen = self.counts().astype(float)
            if 0 < clear < 1:
                seen = (seen - (1 - clear) * signal(window - ZERO_C)) / clear
            stray = (1 - emissivity) * tau * signal(reflected) + (1 - tau) * signal(air)
            own = (seen - stray) / (emissivity * tau)
            return (b / np.log(r1 / (r2 * (own + o)) + f) - ZERO_C).astype(np.float32)


def thermogram_of(picture: Image.Image) -> Thermogram | None:
    """Return the thermal data of an open picture, or None if it has none."""
    segments = [data for _, data in getattr(picture, "applist", ()) if data[:5] == b"FLIR\0"]
    return Thermogram(b"".join(data[8:] for data in segments)) if segments else None


def _order(record: bytes) -> str:
    """Each record starts with the number 2, in its own byte order."""
    return "<" if record[0] else ">"


def _fields(record: bytes, offset: int, layout: str) -> tuple:
    return struct.unpack_from(_order(record) + layout, record, offset)
