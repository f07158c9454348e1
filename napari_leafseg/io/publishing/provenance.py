"""The version, models and settings of `run.json`, as a reader of the report needs them."""

from collections.abc import Iterator, Mapping
from typing import Any

from napari_leafseg.io.imaging.units import Unit
from napari_leafseg.io.publishing.words import heading
from napari_leafseg.words import counted, some_of

type Section = tuple[str, list[tuple[str, str]]]
"""A heading, and the name and value of each setting."""

_MOST_SECTIONS = 30


def provenance(record: Mapping[str, Any]) -> list[Section]:
    sections: list[Section] = [("", [("Program", f"{record['program']} {record['version']}")])]
    for run in record["runs"]:
        model = run["model"]
        lines = [("Model", model["name"]), ("Its SHA-256", model["sha256"])] if model else []
        images = counted(len(run["images"]), "image file", "image files")
        lines += [*_lines(run["settings"]), ("Files", some_of(run["images"]))]
        sections.append((f"{'Leaves' if model else 'Given labels'} of {images}", lines))
    alike: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for series in record["series"]:
        alike.setdefault(tuple(_series_lines(series)), []).append(series["name"])
    sections += [(f"Measures of {some_of(names)}", list(lines)) for lines, names in alike.items()]
    if (more := len(sections) - _MOST_SECTIONS) > 0:
        sections[_MOST_SECTIONS:] = [(f"{more:,} more sets of settings are in run.json", [])]
    return sections


def _series_lines(series: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    grid = series["pots"]
    how = "confirmed" if grid and grid["confirmed"] else "not confirmed"
    yield "Pots", f"{grid['rows']} × {grid['columns']}, {how}" if grid else "No grid"
    yield "Scale", _scale(series["scale"])
    if series["unit"] not in (None, Unit.NONE):
        yield "Temperatures", series["why"] or series["unit"]
        measuring = series["measuring"]
        references = [f"{x['name']} ({x['kind']})" for x in measuring["references"]]
        yield from _lines(
            series["thermal"] | measuring | {"references": references, "assumed": None}
        )


def _scale(scale: Mapping[str, Any] | None) -> str:
    if scale is None:
        return "None: sizes are in pixels"
    down = f" by {scale['down_mm']:g} mm" if scale.get("down_mm") else ""
    size = f"{scale['mm']:g} mm{down}"
    kinds = {"Line": f"A line of {size}", "Pitch": f"A pot pitch of {size}"}
    return kinds.get(scale["kind"], f"{size} per pixel")


def _lines(settings: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, str]]:
    """Yield the settings that were set."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _lines(value, f"{within}{key}: ")
        elif isinstance(value, list | tuple):
            if value:
                yield heading(within + key), some_of(value, 12)
        elif value not in (None, ""):
            yield heading(within + key), str(value)
