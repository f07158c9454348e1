"""What a command that fills an output folder did."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from napari_leafseg.errors import LeafsegError


@dataclass(frozen=True)
class Report:
    project: Path
    leaf_counts: dict[str, int] = field(default_factory=dict)
    """By name, for the images that were done. For a series, the leaves that it has had."""
    failures: list[str] = field(default_factory=list)
    """For each image that was not done, a sentence with its name and the cause."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """The unit that was chosen, or why there are no temperatures."""

    def fail(self, path: Path, error: Exception) -> None:
        if not isinstance(error, LeafsegError):
            self.failures.append(f"{path}: unexpected error ({type(error).__name__}: {error}).")
        else:
            self.failures.append(str(error) if str(path) in str(error) else f"{path}: {error}")

    def warn(self, texts: Iterable[str]) -> None:
        self.warnings.extend(text for text in texts if text not in self.warnings)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
