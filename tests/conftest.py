import hashlib
import os
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import platformdirs
import pytest
from hypothesis import settings

from napari_leafseg.geometry import rasterise
from napari_leafseg.io.downloads import REAL_TRAY
from napari_leafseg.io.samples import sample_image
from napari_leafseg.leaves import Leaf

DATA = os.environ.get("LEAFSEG_DATA")
collect_ignore = [] if DATA else ["real"]
BROWSER = shutil.which("chromium")
collect_ignore_glob = [] if BROWSER else ["*/test_browser.py"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_report_header():
    return [
        f"real data: {DATA or 'LEAFSEG_DATA is not set, so tests/real is left out'}",
        f"browser: {BROWSER or 'chromium is not on PATH, so test_browser.py is left out'}",
    ]


@pytest.fixture(scope="session")
def real_data():
    """The folder of open data that the tests in tests/real read."""
    return Path(os.environ["LEAFSEG_DATA"])


@pytest.fixture(scope="session")
def round_leaf():
    """Make a leaf that is a disc, with its base on the left and its tip on the right."""

    def make(leaf_id, centre, radius=10, plant=1, **fields):
        angles = np.linspace(np.pi, 3 * np.pi, 64, endpoint=False)
        outline = centre + radius * np.column_stack([np.sin(angles), np.cos(angles)])
        return Leaf(leaf_id, plant, outline, outline[[0, 8, 32, 56]], rasterise(outline), **fields)

    return make


@pytest.fixture(scope="session")
def without_special_rights():
    """Root may write anywhere. Others cannot enter pytest's own temporary folders."""

    @contextmanager
    def as_nobody():
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        if is_root:
            os.seteuid(65534)
        try:
            yield
        finally:
            if is_root:
                os.seteuid(0)

    return as_nobody


class _Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        server.may_answer.wait()
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(server.body)))
        self.end_headers()
        self.wfile.write(server.body[: server.break_off_at])

    def log_message(self, *args): ...


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A server on loopback whose `download` stands in for the real tray photo."""
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *args, **kw: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), _Answer) as server:
        server.body, server.status = sample_image("tray").read_bytes(), 200
        server.requests, server.break_off_at, server.cache = 0, None, tmp_path / "cache"
        server.download = replace(
            REAL_TRAY,
            url=f"http://127.0.0.1:{server.server_port}/img/tray.jpg",
            sha256=hashlib.sha256(server.body).hexdigest(),
        )
        server.may_answer = threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.may_answer.set()
        server.shutdown()
