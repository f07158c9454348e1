"""A real Dask scheduler and its workers, as processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import dask
import pytest
from distributed import Client

from napari_leafseg import cli
from napari_leafseg.batch import Workers
from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Cancelled

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        self.address = None
        while not self.address:
            assert self.scheduler.poll() is None
            time.sleep(0.05)
            with suppress(OSError, ValueError):
                self.address = json.loads(contact.read_bytes())["address"]
        assert self.address.startswith("tcp://127.0.0.1:")

    def add_workers(self, count):
        options = "--nthreads", "1", "--no-nanny", "--local-directory", self._folder
        workers = [self._start("worker", self.address, *options) for _ in range(count)]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=300)
        return workers

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        settings = os.environ | {"OMP_NUM_THREADS": "1"}
        process = self._stack.enter_context(
            subprocess.Popen(command, cwd=self._folder, env=settings)
        )
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_the_results_equal_the_local_ones_though_a_worker_is_killed(lab, cluster, monkeypatch):
    victim, _ = cluster.add_workers(2)
    workers = Workers(scheduler=cluster.address)
    report = lab.segment("far", workers=workers, on_frame=lambda entry, frame: victim.kill())
    assert victim.wait() != 0
    assert not report.failures
    assert lab.results("far") == lab.results("stills")

    monkeypatch.chdir(lab.folder)  # The workers are in another folder.
    line = "leafseg track trial --out trays --sheet trial/samples.csv --pitch 60 --scheduler"
    monkeypatch.setattr(sys, "argv", [*line.split(), cluster.address])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert lab.results("trays") == lab.results("tracked")


def test_it_waits_for_workers_until_it_is_cancelled_or_the_scheduler_dies(lab, cluster):
    news = []

    def cancel(fraction):
        if news:
            raise Cancelled

    with pytest.raises(Cancelled):
        lab.segment("far", workers=Workers(None, cluster.address, news.append), progress=cancel)
    assert news == [f"Waiting for a worker to join {cluster.address}."]

    workers = Workers(None, cluster.address, lambda news: cluster.scheduler.kill())
    with pytest.raises(LeafsegError, match="Run the command again"):
        lab.segment("far", workers=workers)


def test_an_address_with_no_scheduler_is_named(lab):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(LeafsegError, match=f"No Dask scheduler answers at {address}"):
            lab.segment("far", workers=Workers(scheduler=address))
        with pytest.raises(LeafsegError, match="not both"):
            Workers(2, address)
