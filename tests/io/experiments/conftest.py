from datetime import datetime, timedelta
from zlib import crc32

import numpy as np
import pytest
from PIL import ExifTags, Image


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "trial"


@pytest.fixture
def photo(folder):
    """Write a tiny picture unlike any other, with the time of capture that is given."""

    def write(name, time=None):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        if time:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %X}"
        pixels = np.random.default_rng(crc32(name.encode())).integers(0, 255, (40, 60, 3), "uint8")
        Image.fromarray(pixels).save(path, exif=exif)
        return name

    return write


@pytest.fixture
def shoot(photo):
    """Photograph three trays on some days from 30 May. Returns each tray's files, day by day."""

    def write(pattern, *, exif=False, days=(1, 2, 3, 4), skip=()):
        trays = [[], [], []]
        for day in days:
            for tray in 1, 2, 3:
                time = datetime(2024, 5, 29, 9) + timedelta(days=day, minutes=2 * tray + day)
                fields = {"tray": tray, "day": day, "time": time, "count": 3 * day + tray}
                words = {"letter": " ABC"[tray], "line": ("Col-0", "cry1", "phyB-9")[tray - 1]}
                if (tray, day) not in skip:
                    name = pattern.format(**fields, **words)
                    trays[tray - 1].append(photo(name, time if exif else None))
        return trays

    return write
