"""Wording that messages share."""

from collections.abc import Sequence


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def some_of(items: Sequence[object], shown: int = 3) -> str:
    """Return the first few, and how many more there are."""
    more = f" and {len(items) - shown} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more
