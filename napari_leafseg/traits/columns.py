"""The columns of the tables, in order. docs/traits.md defines them."""

import re

Row = dict[str, str | int | float | None]
"""None means not measured."""

GROUP_COLUMNS = "genotype", "treatment"
"""Those of a sample sheet that say which group a plant is in."""
FRAME_COLUMNS = ("image", "series", "frame", "time", "elapsed_days")
PLACE_COLUMNS = ("plant", "pot")
"""The sample sheet's columns follow these."""
MARK_COLUMNS = ("checked", "image_changed", "excluded")
TEXT_COLUMNS = frozenset(
    (
        *("image", "series", "time", "pot", "status", "emergence_time", "excluded"),
        *("temp_note", "note", "reference", "kind"),
    )
)


def _area(name: str, title: str) -> dict[str, str]:
    return {f"{name}_px": f"{title} (px²)", f"{name}_mm2": f"{title} (mm²)"}


def _length(name: str, title: str) -> dict[str, str]:
    return {f"{name}_px": f"{title} (px)", f"{name}_mm": f"{title} (mm)"}


_COLOUR = {
    "red_mean": "Red (0 to 255)",
    "green_mean": "Green (0 to 255)",
    "blue_mean": "Blue (0 to 255)",
    "greenness": "Greenness",
}
_GROWTH = {"rgr_per_day": "Relative growth rate (per day)"}
_THERMAL = {
    "temp_mean_c": "Temperature (°C)",
    "temp_median_c": "Median temperature (°C)",
    "temp_min_c": "Lowest temperature (°C)",
    "temp_max_c": "Highest temperature (°C)",
    "temp_sd_c": "SD of temperature (K)",
    "cwsi": "CWSI",
    "ig": "Ig",
}

LEAF_TRAITS = {
    **_area("area", "Visible area"),
    **_area("whole_area", "Whole area"),
    **_area("blade_area", "Blade area"),
    "hidden_fraction": "Hidden fraction",
    **_length("length", "Length"),
    **_length("blade_length", "Blade length"),
    **_length("blade_width", "Blade width"),
    **_length("petiole_length", "Petiole length"),
    **_length("perimeter", "Perimeter"),
    "divergence_deg": "Divergence angle (°)",
    **_COLOUR,
    "age_days": "Age (days)",
    **_GROWTH,
    "angle_change_deg": "Angular movement (°)",
    "angular_speed_deg_per_h": "Angular speed (°/h)",
}
"""The axis title of each column whose mean over plants has a meaning, as for `PLANT_TRAITS`."""
PLANT_TRAITS = {
    "leaf_count": "Leaves",
    **_area("area", "Visible area"),
    **_length("diameter", "Diameter"),
    **_area("hull_area", "Convex hull"),
    **_length("perimeter", "Perimeter"),
    "compactness": "Compactness",
    "stockiness": "Stockiness",
    "divergence_mean_deg": "Mean divergence angle (°)",
    "divergence_sd_deg": "SD of divergence angles (°)",
    **_COLOUR,
    **_GROWTH,
}

LEAF_COLUMNS = (
    *PLACE_COLUMNS,
    *("leaf", "leaf_rank", "cotyledon", "rank_estimated", "rank_corrected", "status"),
    *LEAF_TRAITS,
    *("emergence_frame", "emergence_time", "emergence_days"),
    *("angle_deg", "centroid_row", "centroid_column", "cut_by_edge"),
    *("confidence", "corrected", "accepted", "renumbered"),
    *MARK_COLUMNS,
)
PLANT_COLUMNS = (
    *PLACE_COLUMNS,
    *PLANT_TRAITS,
    *("centre_row", "centre_column", "cut_by_edge", "corrected", "excluded_leaves"),
    *MARK_COLUMNS,
)

_OURS = frozenset(
    (
        *FRAME_COLUMNS,
        *LEAF_COLUMNS,
        *PLANT_COLUMNS,
        *TEXT_COLUMNS,
        *_THERMAL,
        "temp_pixels",
        "humidity_pct",
    )
)
_COMPARISON = re.compile(r"(ref|temp_minus)_(.+)_c")


def title_of(column: str) -> str:
    """Return a column's axis title, with its unit."""
    if found := _COMPARISON.fullmatch(column):
        return f"{found[2]} (°C)" if found[1] == "ref" else f"Leaf − {found[2]} (K)"
    return (LEAF_TRAITS | PLANT_TRAITS | _THERMAL).get(column, column)


def is_ours(column: str) -> bool:
    """Return whether a table may have this column without any sample sheet."""
    return column in _OURS or bool(_COMPARISON.fullmatch(column))


def number(row: Row, column: str) -> float | None:
    """Return a row's value in a column of numbers, if it has one."""
    value = row.get(column)
    return None if value is None else float(value)
