"""The controls that say how a folder's images form series, and where their times come from."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type"

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QFileDialog, QLabel, QLineEdit, QPushButton, QSpinBox, QWidget

from napari_leafseg.editing.footage import Clock
from napari_leafseg.gui.asking import with_answers
from napari_leafseg.gui.parts import Choice, button, column, row
from napari_leafseg.gui.tray_samples import FILES
from napari_leafseg.io.experiments.grouping_rules import numbered
from napari_leafseg.io.experiments.plans import Plan
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.io.timelapse.choices import By
from napari_leafseg.words import counted

type Change = Callable[[Plan], Plan | None]
"""It returns None if she cancels."""

RULES = {
    By.FOLDER: "subfolder",
    By.NAME: "name",
    By.SHEET: "sample sheet",
    By.ORDER: "shooting order",
    By.ONE: "one series",
}
TYPED = "start", "interval"
CLOCKS = [("camera and names", None), ("the camera", "exif"), ("the names", "name")]
DATE_ORDERS = [
    ("automatic", None),
    ("year, month, day", "ymd"),
    ("day, month, year", "dmy"),
    ("month, day, year", "mdy"),
    ("there are none", "none"),
]


class PlanRules(QWidget):
    def __init__(self, change: Callable[[Change], None], sheets: Sequence[Path]) -> None:
        """`sheets` are the sample sheets that lie in the folder."""
        super().__init__()
        self._change = change
        self.by = Choice("What tells which tray or plant an image shows.")
        self.clock = Choice("Which is right, where the camera's clock and the names disagree.")
        self.date_order = Choice("How the dates in the names are written.")
        self.count = QSpinBox()
        self.count.setRange(1, 9999)
        self.count.setSuffix(" series")
        self.count.setKeyboardTracking(False)
        self.count.setToolTip("So many are photographed in each round, always in the same order.")
        self.parts: list[QPushButton] = []
        self._parts_row = row()
        self.start, self.interval = QLineEdit(), QLineEdit()
        self.start.setPlaceholderText("or 2024-05-01 08:00")
        self.interval.setPlaceholderText("or 10min, 4h, 1d")
        self.by.setFixedWidth(220)
        series = row(QLabel("Series by"), self.by, self.count)
        series.addLayout(self._parts_row)
        series.addStretch(1)
        self.sheet = QLabel()
        self.sheet.setTextFormat(Qt.TextFormat.PlainText)
        self.offered = [
            button(
                f"Use {path.name}".replace("&", "&&"),
                "This sample sheet lies in the folder.",
                partial(change, partial(self._with_sheet, path=path)),
            )
            for path in sheets
        ]
        self.sheet_button = button(
            "Sample sheet…",
            "Genotype, treatment and more, by series and pot. It can also be loaded later.",
            partial(change, self._with_sheet),
        )
        for part in self.sheet, *self.offered, self.sheet_button:
            series.addWidget(part)
        times = row(QLabel("Times from"), self.clock, QLabel("Dates in names"), self.date_order)
        for part in QLabel("First image"), self.start, QLabel("Interval"), self.interval:
            times.addWidget(part)
        column(self, series, times)
        for field in self.start, self.interval:
            field.setToolTip("Leave it empty for the files' own times.")
            field.editingFinished.connect(self._on_typed)
        self.by.activated.connect(lambda: change(self._with_rule))
        self.clock.activated.connect(lambda: self._choose(times=self.clock.value))
        self.date_order.activated.connect(lambda: self._choose(date_order=self.date_order.value))
        self.count.valueChanged.connect(lambda count: self._choose(order=numbered(count)))

    def show_plan(self, plan: Plan) -> None:
        choices = plan.choices
        automatic = f"{RULES[plan.by]} (automatic)" if choices.by is By.AUTO else "automatic"
        self.by.offer([(automatic, By.AUTO), *((x, by) for by, x in RULES.items())], choices.by)
        self.clock.offer(CLOCKS, choices.times)
        self.date_order.offer(DATE_ORDERS, choices.date_order)
        self.start.setText(str(choices.start or ""))
        self.interval.setText(
            f"{choices.interval.total_seconds():.10g}s" if choices.interval else ""
        )
        sheet = plan.sheet
        self.sheet.setText(
            f"{sheet.name}: {counted(len(sheet.rows), 'row', 'rows')}" if sheet else ""
        )
        for offer in self.offered:
            offer.setVisible(sheet is None)
        self.count.setVisible(plan.by is By.ORDER)
        with QSignalBlocker(self.count):
            self.count.setValue(len(plan.order))
        for old in self.parts:
            old.hide()
            old.deleteLater()
        self.parts = []
        for number, text in enumerate(plan.name_parts if plan.by is By.NAME else (), 1):
            parts = tuple(sorted({*choices.parts} ^ {number}))
            choose = partial(self._choose, by=By.NAME, parts=parts)
            part = button(
                text.replace("&", "&&"), "This part of the name tells the series.", choose
            )
            part.setCheckable(True)
            part.setChecked(number in choices.parts)
            self._parts_row.addWidget(part)
            part.show()  # At once, or the row would blink.
            self.parts.append(part)

    def _choose(self, **changes: object) -> None:
        self._change(lambda plan: plan.choose(**changes))

    def _on_typed(self) -> None:
        if self.start.isModified() or self.interval.isModified():
            clock = Clock(self.start.text().strip(), self.interval.text().strip())
            self._change(lambda plan: plan.choose(**dict(zip(TYPED, clock.parsed(), strict=True))))

    def _with_rule(self, plan: Plan) -> Plan | None:
        by, is_ready = self.by.value, plan.sheet and plan.sheet.names_series_of_images
        ready = self._with_sheet(plan) if by is By.SHEET and not is_ready else plan
        return ready and ready.choose(by=by, parts=(), order=())

    def _with_sheet(self, plan: Plan, path: Path | None = None) -> Plan | None:
        file = path or QFileDialog.getOpenFileName(self, "Sample sheet", str(plan.root), FILES)[0]
        sheet = with_answers(self, partial(read_sheet, Path(file))) if file else None
        return plan.with_sheet(sheet) if sheet else None
