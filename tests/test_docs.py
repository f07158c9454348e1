"""The manual's examples run, its options exist, and its links lead somewhere.

docs/contributing.md lists the files that an example may use.
"""

import ast
import pkgutil
import re
import shlex
import shutil
import sys
import tomllib
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import tifffile
import typer
from markdown_it import MarkdownIt
from PIL import Image

import napari_leafseg
from napari_leafseg import cli
from napari_leafseg.io import sample_folders
from napari_leafseg.simulate import simulate_plant, simulate_sequence, simulate_trial

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMAND = re.compile(r"(?:\.venv/bin/)?leafseg +(.+)")
TRACKED_EXPERIMENT = "track experiment --out results --sheet samples.csv --pitch 60"
SHORTCUTS = {  # starting workers takes longer than these small images do
    "train": ["--minutes", "0.02"],
    "segment": ["--workers", "1"],
    "track": ["--workers", "1"],
}


class Example(NamedTuple):
    language: str
    code: str
    runs: bool


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def spans(page):
    return [span for block in blocks(page) for span in block.children or ()]


def examples(page):
    """Yield each Python block, and each `leafseg` command without that word."""
    for before, block in pairwise(blocks(page)):
        runs = not before.content.startswith("<!-- not run:")
        if block.type == "fence" and block.info == "python":
            yield Example("python", block.content, runs)
        elif block.type == "fence":
            for line in block.content.replace("\\\n", " ").splitlines():
                if command := COMMAND.fullmatch(line.strip()):
                    yield Example("sh", command[1], runs)


def anchors(page):
    """Return the ids that GitHub gives to a page's headings."""
    found = []
    for opening, heading in pairwise(blocks(page)):
        if opening.type == "heading_open":
            text = "".join(span.content for span in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.append(slug)
    return {f"{x}-{n}" if (n := found[:i].count(x)) else x for i, x in enumerate(found)}


def local_links(page):
    """Yield the file and the anchor of each link or picture that is not on the web."""
    for span in spans(page):
        if (address := span.attrs.get("href") or span.attrs.get("src")) is not None:
            parts = urlsplit(address)
            if not parts.scheme:
                file = (page.parent / unquote(parts.path)).resolve() if parts.path else page
                yield file, unquote(parts.fragment)


@cache
def options():
    """Return the options of each command, and under "" those of `leafseg` itself."""
    group = typer.main.get_command(cli.app)
    return {
        name: {"--help", *(x for each in command.params for x in each.opts + each.secondary_opts)}
        for name, command in {"": group, **group.commands}.items()
    }


def leafseg(line):
    name, *words = shlex.split(line, comments=True)
    extra = SHORTCUTS.get(name, [])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["leafseg", name, *words, *extra])
        if name == "gui":
            patch.setattr("napari_leafseg.cli.window._check_window", lambda: None)
            patch.setattr("napari_leafseg.gui.launch.launch", lambda *args, **kwargs: None)
        cli.main()
    assert stop.value.code == 0, f"leafseg {line}"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")

    def save(name, array):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(array).save(path)

    plant = {"form": "arabidopsis", "size": 160, "diameter": 120, "leaf_count": 6}
    for seed, name in enumerate(["a.png", "b.png"]):
        scene = simulate_plant(seed, modality="colour", neighbours=0, **plant)
        save(f"photos/{name}", scene.image)
        save(f"labels/{name}", scene.labels)
        save(f"masks/{name}", scene.labels > 0)
    shutil.copytree(folder / "photos", folder / "dataset/images")
    shutil.copytree(folder / "labels", folder / "dataset/labels")
    for position, frame in enumerate(simulate_sequence(3, frames=3, **plant)[:]):
        save(f"frames/{position}.png", frame.image)
    thermal = simulate_sequence(3, frames=3, thermal=True, **plant)[:]
    for position, frame in enumerate(thermal):
        save(f"day1/{position}.tif", frame.image)
    counts = np.round([(frame.image + 273.15) / 0.04 for frame in thermal]).astype(np.uint16)
    tifffile.imwrite(folder / "counts.tif", counts, photometric="minisblack")
    save("leaves.png", thermal[0].labels)
    trial = simulate_trial(1, trays=2, pots=(2, 2), days=3, pot_pixels=110, genotypes=2)
    trial.write(folder / "experiment")
    trial.write_sheet(folder / "samples.csv")
    return folder


@pytest.fixture(scope="module")
def inputs_with_results(inputs, tmp_path_factory):
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("tracked"), dirs_exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        leafseg(TRACKED_EXPERIMENT)
    return folder


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@each_of([page for page in PAGES if any(example.runs for example in examples(page))])
def test_examples_run(page, request, tmp_path, monkeypatch):
    to_run = [example for example in examples(page) if example.runs]
    assert not any("scheduler" in x.code for x in to_run), "mark it with <!-- not run: WHY -->"
    monkeypatch.setattr(sample_folders, "TRIAL_DAYS", 2)
    monkeypatch.setattr(sample_folders, "THERMAL_FRAMES", 3)
    first_use = next((x.code for x in to_run if re.search(r"\bresults\b", x.code)), "")
    reads = re.match(r"(export|gui|train|evaluate) results|(?s:.*)\"results/", first_use)
    folder = request.getfixturevalue("inputs_with_results" if reads else "inputs")
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "work"))
    names = {"__name__": "__main__"}
    for example in to_run:
        if example.language == "python":
            exec(compile(example.code, f"an example in {page.name}", "exec"), names)
        else:
            leafseg(example.code)


@each_of(PAGES)
def test_commands_and_options_that_are_named_exist(page):
    inline = [span.content for span in spans(page) if span.type == "code_inline"]
    lines = [command[1] for command in map(COMMAND.fullmatch, inline) if command]
    for line in lines + [x.code for x in examples(page) if x.language == "sh"]:
        name = "" if line.startswith(("-", "COMMAND")) else line.split()[0]
        assert name in options(), line
        assert set(re.findall(r"(?<![\w-])--[\w-]+", line)) <= options()[name], line


def test_every_option_is_in_the_manual():
    named = set(re.findall(r"--[\w-]+", " ".join(page.read_text("utf-8") for page in PAGES)))
    group = typer.main.get_command(cli.app)
    for name, command in group.commands.items():
        spellings = ({*x.opts, *x.secondary_opts} for x in command.params if x.opts[0][0] == "-")
        assert not [option for option in spellings if not option & named], name


def test_even_examples_that_cannot_run_here_import_what_exists():
    for example in (example for page in PAGES for example in examples(page)):
        for node in ast.parse(example.code).body if example.language == "python" else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("napari_leafseg"):
                exec(ast.unparse(node), {})


def test_the_python_reference_names_what_exists():
    inline = [x.content for x in spans(ROOT / "docs/python.md") if x.type == "code_inline"]
    paths = [text.removeprefix("napari_leafseg.").partition("(")[0] for text in inline]
    modules = {module.name for module in pkgutil.iter_modules(napari_leafseg.__path__)}
    ours = [path for path in paths if "." in path and path.partition(".")[0] in modules]
    assert ours
    for path in ours:
        pkgutil.resolve_name(f"napari_leafseg.{path}")


@each_of(PAGES)
def test_links_lead_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_links_every_page():
    linked = {file for file, _ in local_links(ROOT / "README.md")}
    assert not [page.name for page in ROOT.glob("docs/*.md") if page not in linked]


def test_the_citation_and_the_changelog_are_for_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}" in (ROOT / "CHANGELOG.md").read_text("utf-8")
