"""Set up napari-leafseg in .venv and run it. Needs only Python.

python run.py demo [--out DIR]      segment the samples and show them
python run.py gui [PATH]            open the window
python run.py test [PYTEST ARGS]    run the tests
"""

# This file keeps to old syntax, so that any Python 3 gets as far as finding the right one.
import hashlib
import json
import os
import shutil
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
INSTALLED = VENV / "leafseg-installed.json"
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"

# What Qt and a virtual display need on Linux, with its package for apt-get and for dnf.
QT_LIBRARIES = {
    "GL": ("libgl1", "mesa-libGL"),
    "EGL": ("libegl1", "mesa-libEGL"),
    "glib-2.0": ("libglib2.0-0", "glib2"),
    "fontconfig": ("libfontconfig1", "fontconfig"),
    "dbus-1": ("libdbus-1-3", "dbus-libs"),
    "xkbcommon-x11": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "xcb-icccm": ("libxcb-icccm4", "xcb-util-wm"),
    "xcb-image": ("libxcb-image0", "xcb-util-image"),
    "xcb-keysyms": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "xcb-render-util": ("libxcb-render-util0", "xcb-util-renderutil"),
    "xcb-shape": ("libxcb-shape0", "libxcb"),
    "xcb-xinerama": ("libxcb-xinerama0", "libxcb"),
    "xcb-cursor": ("libxcb-cursor0", "xcb-util-cursor"),
}
DISPLAY_PROGRAMS = {"Xvfb": ("xvfb", "xorg-x11-server-Xvfb"), "xauth": ("xauth", "xorg-x11-xauth")}


def succeeds(*command):
    quiet = subprocess.DEVNULL
    return subprocess.call([str(part) for part in command], stdout=quiet, stderr=quiet) == 0


def base_python():
    """Return the command of the Python version that all the libraries have a build for."""
    check = "import sys; sys.exit(not sys.version.startswith('" + VERSION + ".'))"
    for command in [sys.executable], ["python" + VERSION], ["py", "-" + VERSION]:
        if shutil.which(command[0]) and succeeds(*command, "-c", check):
            return command
    sys.exit(
        "napari-leafseg needs Python " + VERSION + ", and this is " + sys.version.split()[0]
        + ". Install it beside this one from https://www.python.org/downloads/ and run this again."
    )  # fmt: skip


def pip_install(*arguments):
    if subprocess.call([str(PYTHON), "-m", "pip", "install", *arguments], cwd=str(ROOT)):
        sys.exit("The installation failed: pip gives the cause above. Run this again to go on.")


def install_system_packages(packages):
    """Install (apt-get, dnf) packages where that needs no password, or say how to."""
    if not packages:
        return
    for_apt, for_dnf = (" ".join(sorted(set(names))) for names in zip(*packages))
    if shutil.which("apt-get"):
        command = "apt-get update && apt-get install -y --no-install-recommends " + for_apt
    elif shutil.which("dnf"):
        command = "dnf install -y " + for_dnf
    else:
        print("If the window does not open, install what Debian calls: " + for_apt)
        return
    shell = ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command]
    is_root = os.geteuid() == 0
    allowed = is_root or (shutil.which("sudo") and succeeds("sudo", "-n", "true"))
    if not allowed or subprocess.call(shell if is_root else ["sudo", "-n", *shell]):
        sys.exit(
            "Some system packages are missing. Install them, then run this again:\n\n"
            + "    sudo sh -c '" + command + "'\n"
        )  # fmt: skip


def missing_system_packages(testing):
    missing = []
    if testing or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        missing += [names for library, names in QT_LIBRARIES.items() if not find_library(library)]
    if testing:
        missing += [names for name, names in DISPLAY_PROGRAMS.items() if not shutil.which(name)]
    if not PYTHON.exists() and not succeeds(*base_python(), "-c", "import ensurepip"):
        missing.append(("python" + VERSION + "-venv", "python3-pip"))
    return missing


def install_cpu_torch():
    """Install PyTorch without CUDA, which on Linux is otherwise a download of several GB."""
    if succeeds(PYTHON, "-m", "pip", "show", "torch"):
        return
    print("Installing PyTorch's CPU build. This can take a few minutes.", flush=True)
    own_index = ["--index-url", TORCH_CPU_INDEX, "--timeout", "15", "--retries", "0"]
    if not succeeds(PYTHON, "-m", "pip", "install", "--no-deps", "torch", *own_index):
        print("The CPU build cannot be reached. Installing the usual one, of 5 GB.", flush=True)


def fingerprint():
    """Hash what an editable install copies, and the folder that it points to."""
    digest = hashlib.sha256(os.fsencode(str(ROOT)))
    samples = sorted(path for path in (ROOT / "sample_data").rglob("*") if path.is_file())
    for path in [ROOT / "pyproject.toml", ROOT / "napari.yaml", *samples]:
        digest.update(os.fsencode(path.name) + path.read_bytes())
    return digest.hexdigest()


def install(extras):
    """Bring .venv up to date with the project and its `extras`."""
    if not PYTHON.exists():
        if subprocess.call([*base_python(), "-m", "venv", str(VENV)]):
            sys.exit("Python could not create " + str(VENV))
        INSTALLED.unlink(missing_ok=True)
    try:
        installed = json.loads(INSTALLED.read_text())
    except (OSError, ValueError):
        installed = {}
    current = fingerprint()
    if all(installed.get(extra) == current for extra in extras):
        return
    if not succeeds(PYTHON, "-m", "pip", "--version"):
        subprocess.call([str(PYTHON), "-m", "ensurepip"])
    if "thorough" in extras and sys.platform == "linux":
        install_cpu_torch()
    pip_install("--editable", ".[" + ",".join(extras) + "]")
    installed.update(dict.fromkeys(extras, current))
    INSTALLED.write_text(json.dumps(installed))


def main(arguments):
    if not arguments or arguments[0] not in ("demo", "gui", "test"):
        print(__doc__)
        return 0 if arguments[:1] in (["-h"], ["--help"]) else 2
    testing = arguments[0] == "test"
    if sys.platform == "linux":
        install_system_packages(missing_system_packages(testing))
    install(["gui", "test", "thorough"] if testing else ["gui"])
    if testing:
        return subprocess.call([str(PYTHON), "-m", "pytest", *arguments[1:]], cwd=str(ROOT))
    return subprocess.call([str(PYTHON), "-m", "napari_leafseg", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
