"""A tracked series as an MP4 of its overlays, which plays in browsers and in slides."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from imageio_ffmpeg import get_ffmpeg_exe
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont, ImageOps

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.output.stamps import digest
from napari_leafseg.io.publishing.pictures import Picture
from napari_leafseg.progress import Progress, silent

LONGEST_SIDE = 1600
_SHORTEST_WIDTH = 480
_SECONDS = 10
_FONT = Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf")  # Pillow's own has no accents.


def movie_digest(frames: Sequence[Picture], fps: float | None) -> str:
    """Return a hash of all that a movie shows."""
    return digest(
        ([(x.overlay.is_file() and file_hash(x.overlay), _caption(x)) for x in frames], fps)
    )


def write_movie(
    path: Path, frames: Sequence[Picture], fps: float | None = None, progress: Progress = silent
) -> None:
    """Write H.264, one frame in memory at a time. Without `fps`, it lasts about ten seconds."""
    width, height = _size(next(filter(None, (frame.open(LONGEST_SIDE) for frame in frames))))
    band = 2 * max(width // 50, 14)
    rate = fps or min(max(round(len(frames) / _SECONDS), 2), 25)
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height + band} -r {rate} -i -"
    codec = "-c:v libx264 -preset veryfast -crf 20 -pix_fmt yuv420p -movflags +faststart"
    command = [get_ffmpeg_exe(), "-v", "error", *source.split(), *codec.split(), path.absolute()]
    with TemporaryFile() as log:
        # A write fails if ffmpeg has stopped, and then its own words say why.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log) as ffmpeg,
        ):
            assert ffmpeg.stdin
            for done, frame in enumerate(frames):
                progress(done / len(frames))
                ffmpeg.stdin.write(_picture(frame, width, height, band).tobytes())
        if ffmpeg.returncode:
            log.seek(0)
            said = " ".join(log.read().decode(errors="replace").split())
            raise LeafsegError(f"Cannot write a movie in {path.parent}: {said}")


def _size(first: Image.Image) -> tuple[int, int]:
    """H.264 needs even sides."""
    return max(first.width // 2 * 2, _SHORTEST_WIDTH), max(first.height // 2 * 2, 2)


def _picture(frame: Picture, width: int, height: int, band: int) -> Image.Image:
    """A frame with no overlay is black."""
    picture = Image.new("RGB", (width, height + band))
    if overlay := frame.open():
        picture.paste(ImageOps.pad(overlay, (width, height), Image.Resampling.BILINEAR))
    where = band // 3, height + band // 2
    font = ImageFont.truetype(_FONT, round(band * 0.5))
    ImageDraw.Draw(picture).text(where, _caption(frame), "white", font, "lm")
    return picture


def _caption(frame: Picture) -> str:
    return f"{frame.when}    {' '.join(frame.entry.series.split())}"
