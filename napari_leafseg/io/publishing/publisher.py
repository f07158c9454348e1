"""The two steps that an export takes around its tables, so that no published file lags behind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_leafseg.io.output.output_folder import Outputs
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.publishing.ledger import Ledger
from napari_leafseg.io.publishing.pictures import Picture
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import Project
from napari_leafseg.progress import Progress, silent


class Publisher:
    """Without a `publication`, the folder gets what it got last time: at first, nothing."""

    def __init__(self, out_dir: Path, publication: Publication | None = None) -> None:
        self._ledger = ledger = Ledger(out_dir)
        if publication is not None:
            earlier = () if publication.is_empty else ledger.publication.charts
            charts = tuple(dict.fromkeys((*earlier, *publication.charts)))
            ledger.publication = replace(publication, charts=charts)
        self._notes: list[str] = []

    @property
    def has_work(self) -> bool:
        return not self._ledger.publication.is_empty

    def withdraw(self) -> None:
        """Take the published files away. Call it before a table or an overlay changes."""
        self._notes = self._ledger.withdraw()

    def publish(
        self,
        project: Project,
        entries: Sequence[Entry],
        names: Mapping[int, Outputs],
        record: dict[str, Any],
        problems: Sequence[str] = (),
        progress: Progress = silent,
    ) -> list[str]:
        """Make the files from the new tables. Returns a sentence for each that cannot be made.

        `record` is what `run.json` will say, and its warnings gain the files that were set aside.
        The report lists those warnings, and the export's `problems`.
        """
        failures = []
        if self.has_work:
            # pandas and matplotlib take a second to import.
            from napari_leafseg.io.publishing.edition import write_edition

            pictures = [Picture(x, self._ledger.folder / names[x.id].overlay) for x in entries]
            failures = write_edition(self._ledger, project, pictures, record, problems, progress)
        self._ledger.tidy()
        record["warnings"] += self._notes
        return failures
