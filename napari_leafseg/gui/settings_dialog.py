"""How a time-lapse is timed, how an image's values become °C, and how they are measured."""

from dataclasses import replace
from pathlib import Path

from qtpy.QtWidgets import (
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QGroupBox,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from napari_leafseg.editing.footage import Clock
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.asking import ask
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import Choice, Fields, button, column, form, row
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.units import Thermal, Unit
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.timelapse.loggers import read_logger
from napari_leafseg.progress import Progress
from napari_leafseg.traits.temperatures import MAX_EDGE, Measuring

CONDITIONS = {
    "emissivity": "Emissivity",
    "distance": "Distance (m)",
    "humidity": "Humidity (%)",
    "air": "Air (°C)",
    "reflected": "Reflected (°C)",
}


def open_settings(workspace: Workspace) -> None:
    SettingsDialog(workspace).open()


class SettingsDialog(QDialog):
    """For the current time-lapse, or else for the current still."""

    def __init__(self, workspace: Workspace) -> None:
        document = workspace.open_result().document
        super().__init__(workspace.window)
        self._workspace, self._document = workspace, document
        self._lapse = lapse = workspace.film.lapse if workspace.film else None
        if lapse:
            self.setWindowTitle(f"Times and temperatures of {lapse.sequence.name}")
            thermal, measuring, clock = lapse.sequence.thermal, lapse.measuring, lapse.footage.clock
        else:
            self.setWindowTitle(f"Temperatures of {document.picture.name}")
            thermal, measuring, clock = document.thermal, document.measuring, Clock()
        self._measuring, self._clock = measuring, clock
        self.finished.connect(self.deleteLater)
        self.start = _field(clock.start, "from the files, or 2024-05-01 08:00")
        self.interval = _field(clock.interval, "from the files, or 30s, 10min, 4h, 1d")
        self.unit = Choice(
            "The unit of files that state none. With none, nothing is a temperature."
        )
        self.unit.offer([("automatic", None), *((unit.value, unit) for unit in Unit)], thermal.unit)
        self.scale = _field(thermal.scale, "kelvin for each count, such as 0.04")
        self.conditions = {
            name: _field(getattr(thermal.conditions, name), "from the files") for name in CONDITIONS
        }
        self.edge, self.min_pixels, self.min_span = QSpinBox(), QSpinBox(), QDoubleSpinBox()
        self.edge.setRange(0, MAX_EDGE)
        self.edge.setValue(measuring.edge)
        self.edge.setToolTip("The rim of each leaf to leave out, as it is mixed with the soil.")
        self.min_pixels.setRange(1, 1_000_000)
        self.min_pixels.setValue(measuring.min_pixels)
        self.min_pixels.setToolTip("A leaf with fewer unmixed pixels has no temperature.")
        self.min_span.setRange(0.01, 100)
        self.min_span.setValue(measuring.min_span)
        self.min_span.setToolTip("Where dry minus wet is smaller, there are no CWSI and Ig.")
        self.logger = _field(measuring.logger.name if measuring.logger else "", "none")
        self.logger.setClearButtonEnabled(True)
        self.logger_button = button("Choose…", "A CSV file, joined by time.", self._choose_logger)
        self.columns = _field("", "automatic, or wet=TC1; dry=TC2")
        self.time_format = _field("", "automatic, or %d/%m/%Y %H:%M")
        self.job = JobPanel("Apply", "Save these settings. The leaves stay as they are.")
        self.close_button = button("Close", "", self.reject)
        self.job.buttons.insertWidget(0, self.close_button)
        self.job.button.clicked.connect(lambda: self.job.attempt(self._apply))

        times: Fields = {"First frame": self.start, "Interval": self.interval}
        values: Fields = {"Unit": self.unit, "Scale": self.scale}
        flir: Fields = {title: self.conditions[name] for name, title in CONDITIONS.items()}
        leaves: Fields = {
            "Edge (px)": self.edge,
            "Fewest pixels": self.min_pixels,
            "Least dry − wet (K)": self.min_span,
        }
        logger: Fields = {
            "File": row(self.logger, self.logger_button),
            "Columns": self.columns,
            "Time format": self.time_format,
        }
        left, right = QWidget(), QWidget()
        timing = _group("Times", times)
        column(left, timing, _group("Values", values), _group("Logger", logger))
        timing.setVisible(lapse is not None)
        column(right, _group("FLIR JPEGs", flir), _group("Measuring", leaves))
        left.setMinimumWidth(380)
        column(self, row(left, right), self.job).setContentsMargins(8, 8, 8, 8)
        for other in self.logger_button, self.close_button:
            other.setAutoDefault(False)
        self.job.button.setDefault(True)  # Enter applies.

    def _choose_logger(self) -> None:
        kinds = "Tables (*.csv *.tsv *.txt *.dat);;All files (*)"
        if chosen := QFileDialog.getOpenFileName(self, "Open a logger's file", "", kinds)[0]:
            self.logger.setText(chosen)

    def _apply(self) -> None:
        lapse = self._lapse
        conditions = {name: _number(self.conditions[name], CONDITIONS[name]) for name in CONDITIONS}
        thermal = Thermal(self.unit.value, _number(self.scale, "Scale"), Conditions(**conditions))
        clock = Clock(
            self.start.text().strip(), self.interval.text().strip(), **self._clock.answers
        )
        clock.parsed()
        rules = self.edge.value(), self.min_pixels.value(), self.min_span.value()
        file, time_format = self.logger.text().strip(), self.time_format.text().strip()
        pairs = [part.partition("=") for part in self.columns.text().split(";") if part.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise LeafsegError("Give the logger's columns as NAME=HEADING, such as wet=T1; dry=T2.")
        columns = {name.strip(): heading for name, _, heading in pairs}

        def save(progress: Progress) -> Measuring | Unanswered:
            logger = self._measuring.logger
            if not (logger and file == logger.name) or columns or time_format:
                logger = read_logger(Path(file), columns, time_format or None) if file else None
            edge, min_pixels, min_span = rules
            measuring = replace(
                self._measuring, edge=edge, min_pixels=min_pixels, min_span=min_span, logger=logger
            )
            try:
                if lapse:
                    lapse.configure(thermal, clock, measuring)
            except Unanswered as unanswered:
                return unanswered
            return measuring

        def finish(measuring: Measuring | Unanswered) -> str:
            if isinstance(measuring, Unanswered):
                if answer := ask(self, measuring.questions[0]):
                    self._clock = clock._replace(**answer.changes)
                    self._apply()
                return ""
            if lapse is None:
                self._document.configure(thermal, measuring)
                self._workspace.album.read_again()
            self.accept()
            return ""

        self.job.start(save, finish)


def _field(value: str | float | None, hint: str) -> QLineEdit:
    field = QLineEdit("" if value is None else str(value))
    field.setPlaceholderText(hint)
    return field


def _number(field: QLineEdit, title: str) -> float | None:
    text = field.text().strip()
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise LeafsegError(f"{title} must be a number, and {text} is none.") from None


def _group(title: str, rows: Fields) -> QGroupBox:
    box = QGroupBox(title)
    box.setLayout(form(rows))
    return box
