"""What a command that fills an output folder did."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from napari_leafseg.errors import plain_error
from napari_leafseg.words import counted


@dataclass(eq=False)
class Report:
    project: Path
    leaf_counts: dict[str, int] = field(default_factory=dict)
    """By name, for the images that were done. For a series, the leaves that it has had."""
    failures: list[str] = field(default_factory=list)
    """For each image that was not done, a sentence with its name and the cause."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """The unit that was chosen, or why there are no temperatures."""
    frames: int = 0
    """The frames of all time-lapses."""
    kept: int = 0
    """The images and frames that were up to date, or checked, and so were not done again."""

    def summary(self) -> str:
        """Return what was found, as one sentence."""
        leaves = counted(sum(self.leaf_counts.values()), "leaf", "leaves")
        where = counted(len(self.leaf_counts), "image", "images")
        if self.frames:
            series = f" of {len(self.leaf_counts)} series" if len(self.leaf_counts) > 1 else ""
            where = counted(self.frames, "frame", "frames") + series
        kept = f"; {counted(self.kept, 'was', 'were')} up to date" if self.kept else ""
        failed = f"; {len(self.failures)} failed" if self.failures else ""
        return f"Found {leaves} in {where}{kept}{failed}."

    def fail(self, subject: Path | str, error: Exception) -> None:
        said = str(plain_error(error))
        self.failures.append(said if str(subject) in said else f"{subject}: {said}")

    def warn(self, texts: Iterable[str]) -> None:
        if texts := list(texts):
            self.warnings = list(dict.fromkeys([*self.warnings, *texts]))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
