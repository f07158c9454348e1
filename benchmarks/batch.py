"""How a batch grows with its images and its cores, and what a kill costs. Needs Linux.

python benchmarks/batch.py [--images 1000] [--kills 20] [PART...]     every part unless given
"""

import argparse
import hashlib
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import large_image
import numpy as np
import psutil
from PIL import Image
from report import header, row

from napari_leafseg.simulate import simulate_plant
from napari_leafseg.simulate.trial import simulate_trial

SHELVES = 10
SHELVES_FOR_CORES = 3
CORES = sorted(os.sched_getaffinity(0))[:2]


def write_plant(photos, seed):
    """Every shelf has the same plants, shifted, so that equal shares are equal work."""
    image = simulate_plant(7000 + seed, modality="colour", neighbours=0).image
    for shelf in range(SHELVES):
        (photos / str(shelf)).mkdir(parents=True, exist_ok=True)
        path = photos / f"{shelf}/plant{seed}.jpg"
        Image.fromarray(np.roll(image, shelf, 1)).save(path, quality=92)


def start(words, out, cores=CORES):
    """Start a command with its default settings, on a machine that seems to have these cores."""
    return psutil.Popen(
        [sys.executable, "-m", "napari_leafseg", *words, "--out", out],
        env={name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"},
        stderr=subprocess.DEVNULL,
        preexec_fn=partial(os.sched_setaffinity, 0, cores),
    )


def has_ended(command, seconds):
    try:
        status = command.wait(seconds)
    except psutil.TimeoutExpired:
        return False
    if status:
        sys.exit(f"This failed: {subprocess.list2cmdline(command.args)}")
    return True


def measure(words, out, cores=CORES):
    """Return a command's seconds, and the sum of its processes' peaks in megabytes."""
    began, command, peaks = time.perf_counter(), start(words, out, cores), {}
    while not has_ended(command, 0.25):
        with suppress(psutil.Error, OSError, IndexError):  # One has just ended.
            for process in command, *command.children():
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[process.pid] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return time.perf_counter() - began, sum(peaks.values())


def results(out):
    """Return a digest of the tables, labels and overlays, and of any stray file among them."""
    paths = [*out.glob("*.csv"), *out.glob("labels/**/*"), *out.glob("overlays/**/*")]
    files = filter(Path.is_file, paths)
    return {x.relative_to(out): hashlib.sha256(x.read_bytes()).digest() for x in files}


def growth(photos, given):
    header("Images", "Seconds", "Peak memory (MB)", "Time, relative", "Memory, relative")
    first = None
    for folder in photos / "0", photos:
        figures = measure(["segment", folder], Path(mkdtemp(dir=photos.parent)))
        first = first or figures
        row(len([*folder.rglob("*.jpg")]), *figures, *np.divide(figures, first).tolist())


def cores(photos, given):
    header("Images", "Cores", "Seconds", "Speed, relative", "Same results")
    folders, first = [photos / str(shelf) for shelf in range(SHELVES_FOR_CORES)], None
    for count in 1, 2:
        out = Path(mkdtemp(dir=photos.parent))
        seconds, _ = measure(["segment", *folders], out, CORES[:count])
        first = first or (seconds, results(out))
        images = given.images // SHELVES * SHELVES_FOR_CORES
        row(images, count, seconds, first[0] / seconds, results(out) == first[1])


def tray(photos, given):
    header("Megapixels", "Plants found", "Peak memory (MB)", "Seconds")
    row(24, *large_image.measure(24))


def kills(photos, given):
    header("Command", "Kills", "Batches ended", "Equal to an unbroken one", "Workers left")
    trial = photos.with_name("trial")
    simulate_trial(7, trays=4, pots=(2, 2), days=3, pot_pixels=100).write(trial)
    stills = ["segment", *sorted((photos / "0").iterdir())[:40]]
    lapses = ["track", trial, "--sheet", trial / "samples.csv", "--pitch", "60"]
    for words, count in (stills, given.kills // 2), (lapses, given.kills - given.kills // 2):
        row(words[0], count, *kill_often(words, photos.with_name(words[0]), count))


def kill_often(words, out, count):
    """Kill a command, and start it again. A batch that ends first is compared, and begun anew."""
    seconds, _ = measure(words, out)
    expected, moments, equal, left = results(out), random.Random(7), [], 0
    shutil.rmtree(out)
    while True:
        command = start(words, out)
        if has_ended(command, moments.uniform(0.05, 0.7) * seconds if count else None):
            equal.append(results(out) == expected)
            if not count:
                return len(equal), sum(equal), left
            shutil.rmtree(out)
        else:
            workers = command.children()
            command.kill()
            command.wait()
            count, left = count - 1, left + survivors(workers)


def survivors(workers):
    """Return how many still run after a moment."""
    time.sleep(0.5)
    alive = 0
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            alive += worker.status() != psutil.STATUS_ZOMBIE
            worker.kill()
    return alive


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, cores, tray, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--images", type=int, default=1000, help="against a tenth as many")
    parser.add_argument("--kills", type=int, default=20)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        photos = Path(scratch, "photos")
        with ProcessPoolExecutor(len(CORES)) as painters:
            list(painters.map(partial(write_plant, photos), range(given.images // SHELVES)))
        measure(["segment", photos / "0/plant0.jpg"], Path(scratch, "compiling"))
        for name in given.parts or parts:
            parts[name](photos, given)
