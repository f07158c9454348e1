"""The speed of every feature in Python, on the command line and in the window, beside its peers.

    python benchmarks/speed.py BENCH DATA [--only PART...] [--features WORD...]

Cellpose 3 must be importable (pip install "cellpose<4"). Its network has random weights, which
cost the same as trained ones. PlantCV needs an older Python: give that as --plantcv PYTHON.
With no display, Xvfb is started. Inputs come from the parts of BENCH that nothing was tuned on,
from the real tray and growth series in DATA, and from the simulator.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from report import header, row
from timing import features, targets
from timing.inputs import Inputs

TARGETS = "peers", "commands", "dock", "snake", "project"
INTERFACES = "python", "cli", "window"
USUAL = (*TARGETS, *INTERFACES, "gestures")
IN_WINDOW = {"dock", "project", "window", "gestures"}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bench", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=USUAL, default=USUAL, help="The parts to run.")
    parser.add_argument("--features", nargs="+", default=[""], help="Only rows with such a word.")
    parser.add_argument("--plantcv", default=sys.executable, help="A Python that has PlantCV.")
    parser.add_argument(
        "--cellpose-tray", action="store_true", help="Give Cellpose the tray too: over a minute."
    )
    parser.add_argument("--smoke", action="store_true", help="Tiny inputs, to try the script.")
    return parser.parse_args()


def main(options: argparse.Namespace) -> None:
    began, parts = time.perf_counter(), options.only
    # The window saves what it trains in the data folder, which must not be the user's own.
    with (
        TemporaryDirectory() as name,
        patch("platformdirs.user_data_path", return_value=Path(name)),
    ):
        inputs = Inputs(options.bench.resolve(), options.data.resolve(), Path(name), options.smoke)
        measures = {
            "peers": lambda: targets.peers(inputs, options.plantcv, options.cellpose_tray),
            "commands": lambda: targets.commands(inputs),
            "dock": lambda: targets.dock(inputs),
            "snake": lambda: targets.snake(inputs),
            "project": lambda: targets.project(inputs),
        }
        outcomes = [
            outcome
            for part in TARGETS
            if part in parts
            for outcome in targets.unless_failed(measures[part], [(part, "failed", "", "no")])
        ]
        if outcomes:
            header(f"On {os.cpu_count()} cores", "Measured", "Target", "Met")
            for outcome in outcomes:
                row(*outcome)
        if interfaces := [part for part in INTERFACES if part in parts]:
            features.time_all(inputs, interfaces, options.features)
        if "gestures" in parts:
            scenes = ["--only", "plant"] if options.smoke else []
            targets.run_python("gui.py", "--repeats", "1", *scenes, capture=False)
    print(f"\nAll this took {time.perf_counter() - began:.0f} s.")
    sys.exit(bool(targets.failures))


if __name__ == "__main__":
    options = parse()
    if IN_WINDOW & set(options.only) and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.execvp("xvfb-run", ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", *sys.orig_argv])
    main(options)
