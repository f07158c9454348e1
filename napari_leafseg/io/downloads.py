"""The real sample photo, which is fetched from its publisher when someone asks for it."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Progress, silent

PATIENCE_S = 15


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    credit: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


REAL_TRAY = Download(
    "https://raw.githubusercontent.com/danforthcenter/plantcv-tutorial-arabidopsis-tray/"
    "c67a9bd6d145e2579a3300fd60a28dbd03f9742c/img/arabidopsis_tray.jpg",
    "8fdeb3ef7c29bb3b7b2e2a85fa46a9d25d4895abd7c9b5e7c1caf7c8b6d43473",
    "Photo: the PlantCV project, github.com/danforthcenter/plantcv-tutorial-arabidopsis-tray, "
    "under CC BY 4.0 (creativecommons.org/licenses/by/4.0).",
)


def fetch(download: Download, progress: Progress = silent) -> Path:
    """Return the file in the user's cache. It is downloaded unless a sound copy is there."""
    import pooch
    from requests import RequestException

    folder = platformdirs.user_cache_path("napari-leafseg", appauthor=False)
    downloader = pooch.HTTPDownloader(_Bar(progress), chunk_size=2**15, timeout=PATIENCE_S)
    try:
        pooch.retrieve(download.url, download.sha256, download.name, folder, downloader=downloader)
    except RequestException as error:
        raise LeafsegError(
            f"Cannot download {download.url}. Check the internet connection, and try again. "
            "The other samples need none."
        ) from error
    except ValueError as error:
        raise LeafsegError(
            f"What came from {download.url} is not the published file, and was not kept. "
            "If your network has a login page, log in and try again."
        ) from error
    except OSError as error:
        raise LeafsegError(f"Cannot save {download.name} in {folder}: {error.strerror}.") from error
    return folder / download.name


@dataclass
class _Bar:
    """A progress callback, as the tqdm bar that pooch expects."""

    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.progress(min(self.done / self.total, 1) if self.total else 0)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None: ...
