"""Chooses a figure, and shows it as it will be exported. It follows her corrections."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QRect, Qt
from qtpy.QtGui import QPainter, QPaintEvent, QPixmap, QShowEvent
from qtpy.QtWidgets import QDialog, QLineEdit, QWidget

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import Choice, Fields, Message, button, column, form, row
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.publishing.choices import Chart
from napari_leafseg.progress import Progress

if TYPE_CHECKING:
    from napari_leafseg.editing.previews import Measured

FIRST_RANKS = 6
DATE = "date"
ORIGINS = [
    ("the first image of all", "experiment"),
    ("each series' first image", "series"),
    ("a date, such as sowing", DATE),
]


class Paper(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture = QPixmap()
        self.setMinimumSize(480, 320)

    def show_file(self, png: bytes) -> None:
        self.picture = QPixmap()
        self.picture.loadFromData(png)
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, room = QPainter(self), self.rect().adjusted(8, 8, -8, -8)
        painter.fillRect(self.rect(), Qt.GlobalColor.white)
        size = self.picture.size().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
        place = QRect(room.topLeft(), size)
        place.moveCenter(room.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawPixmap(place, self.picture)
        painter.end()


class FigureDialog(QDialog):
    """It is accepted to export."""

    def __init__(self, workspace: Workspace, path: Path) -> None:
        super().__init__(workspace.window)
        self._workspace, self.path = workspace, path
        self.chart: Chart | None = None
        """The one in view."""
        self._measured: Measured | None = None
        self._is_due = self._chose_groups = self._chose_trait = False
        self.setWindowTitle("Figure")
        self.subject = Choice("Each plant counts once, however many leaves it has.")
        self.trait = Choice("Those in millimetres are listed once there is a scale.")
        self.colours = Choice("A curve for each value of this column of the sample sheet.")
        self.panels = Choice("A panel for each value of this column.")
        self.since = Choice("The time that is 0.")
        self.since.offer(ORIGINS, None)
        self.date = QLineEdit()
        self.date.setPlaceholderText("2024-05-31")
        self.date.setEnabled(False)
        self.paper, self.caption = Paper(), Message()
        self.caption.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.job = JobPanel("Refresh", "The figure also follows your corrections by itself.")
        self.job.button.setAutoDefault(False)
        self.export_button = button(
            "Export…", "Write this figure and its numbers, with all other results.", self.accept
        )
        self.export_button.setStyleSheet("QPushButton { font-weight: bold; }")
        fields: Fields = {
            "Of": self.subject,
            "Trait": self.trait,
            "Curves": self.colours,
            "Panels": self.panels,
            "Time from": self.since,
            "Date": self.date,
        }
        side, sheet = QWidget(), QWidget()
        side.setFixedWidth(290)
        controls = column(side, form(fields), self.job)
        controls.addStretch(1)
        controls.addLayout(row(button("Close", "", self.reject), self.export_button))
        column(sheet, self.paper, self.caption).setStretch(0, 1)
        whole = column(self, row(side, sheet))
        whole.setContentsMargins(8, 8, 8, 8)
        whole.setStretch(0, 1)
        self.resize(1040, 520)

        for choice in self.colours, self.panels:
            choice.activated.connect(lambda: setattr(self, "_chose_groups", True))
        self.trait.activated.connect(lambda: setattr(self, "_chose_trait", True))
        self.subject.activated.connect(self._list_traits)
        for choice in self.subject, self.trait, self.colours, self.panels, self.since:
            choice.activated.connect(self._update)
        self.date.editingFinished.connect(self._update)
        self.job.button.clicked.connect(self._update)
        workspace.survey.changed.connect(self._follow_project)

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        self._update()

    def _follow_project(self) -> None:
        workspace = self._workspace
        running = workspace.experiment.batch or any(x.lapse.running for x in workspace.films)
        if self.isVisible() and not running:
            self._update()

    def _update(self) -> None:
        self.date.setEnabled(self.since.value == DATE)
        self.export_button.setEnabled(False)
        self._is_due = self.job.running
        if not self._is_due:
            self.job.attempt(self._measure)

    def _measure(self) -> None:
        path, known, chart = self.path, self._measured, self._chosen() if self._measured else None

        def work(progress: Progress) -> Measured:
            from napari_leafseg.editing.previews import measure

            return measure(path, chart, known, progress)

        self.job.start(work, self._draw)

    def _draw(self, measured: Measured) -> str:
        is_new, self._measured = measured is not self._measured, measured
        self._is_due = False
        if is_new:
            self._list_choices()
            self._show(None)
        chart = self._chosen()
        if not measured.serves(chart):
            self._measure()
        elif chart == self.chart:
            self.export_button.setEnabled(True)
        else:
            self._show(None)
            self.job.start(
                lambda _: _drawn(measured, chart), lambda drawn: self._finish(chart, drawn)
            )
        return ""

    def _finish(self, chart: Chart, drawn: tuple[bytes, str] | LeafsegError) -> str:
        if self._is_due:
            self._update()
        elif isinstance(drawn, LeafsegError):
            raise drawn
        else:
            self._show(chart, *drawn)
        return ""

    def _show(self, chart: Chart | None, png: bytes = b"", caption: str = "") -> None:
        self.chart = chart
        self.paper.show_file(png)
        self.caption.say(caption)
        self.export_button.setEnabled(chart is not None)

    def _chosen(self) -> Chart:
        if self.trait.value is None:
            raise LeafsegError("No plant has been measured yet. Segment or track first.")
        by = tuple(dict.fromkeys(filter(None, (self.colours.value, self.panels.value))))
        since = self.since.value
        if since == DATE and not (since := self.date.text().strip()):
            self._show(None)
            raise LeafsegError("Type the date from which time counts.")
        table, ranks = self.subject.value
        return Chart(self.trait.value, table, ranks, by, since)

    def _list_choices(self) -> None:
        if self._measured is None:
            return
        results = self._measured.results
        first = tuple(results.ranks[:FIRST_RANKS])
        subjects: list[tuple[str, object]] = [
            ("whole plants", ("plants", ())),
            ("a plant's mean leaf", ("leaves", ())),
        ]
        if len(first) > 1:
            subjects.append((f"leaves {first[0]} to {first[-1]}", ("leaves", first)))
        subjects += [(f"leaf {rank}", ("leaves", (rank,))) for rank in results.ranks]
        self.subject.offer([*subjects, ("cotyledons", ("leaves", (0,)))], self.subject.value)
        groupings = [("one for all", None), *((name, name) for name in results.groupings)]
        usual = *results.default_by, None, None
        for choice, default in zip((self.colours, self.panels), usual, strict=False):
            choice.offer(groupings, choice.value if self._chose_groups else default)
        self._list_traits()

    def _list_traits(self) -> None:
        if self._measured:
            traits = self._measured.results.traits(self.subject.value[0])
            kept = self.trait.value if self._chose_trait else None
            self.trait.offer([(title, name) for name, title in traits.items()], kept)


def _drawn(measured: Measured, chart: Chart) -> tuple[bytes, str] | LeafsegError:
    """The error is returned, as she may have chosen another figure meanwhile."""
    try:
        return measured.draw(chart)
    except LeafsegError as error:
        return error
