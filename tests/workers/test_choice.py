from types import SimpleNamespace

import psutil
import pytest

from napari_leafseg.workers import choice
from napari_leafseg.workers.choice import Workers


@pytest.mark.parametrize(
    ("asked", "images", "gigabytes", "started"),
    [
        (None, 1000, 0.4, [(8, 1)]),
        (None, 1000, 1.4, [(4, 2)]),
        (None, 1000, 9, []),
        (None, 12, 0.4, [(3, 2)]),
        (None, 7, 0.4, []),
        (16, 1000, 9, [(16, 1)]),
        (1, 1000, 0.4, []),
    ],
)
def test_processes_and_threads_on_eight_cores_with_8_gb(
    monkeypatch, asked, images, gigabytes, started
):
    pools = []

    def pool(setup, tick, count, threads):
        pools.append((count, threads))
        return choice.Pool(None)

    monkeypatch.setattr(choice, "ProcessPool", pool)
    monkeypatch.setattr(choice, "core_count", lambda: 8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8 * 2**30))
    size = {"images": images, "tasks": images, "memory": gigabytes * 1e9}
    with Workers(asked).pools(None, dict, lambda: None, **size):
        assert pools == started
