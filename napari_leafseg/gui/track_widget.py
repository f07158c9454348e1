"""Step 3: follow leaves through a time-lapse, or refine their contours in one image."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from dataclasses import replace
from pathlib import Path

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QComboBox, QLabel, QSizePolicy, QSpinBox, QWidget

from napari_leafseg.editing.document import Document
from napari_leafseg.editing.following import Tracking
from napari_leafseg.editing.runs import Refinement, Start
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.batch_run import refuse_during_batch
from napari_leafseg.gui.film import Film
from napari_leafseg.gui.jobs import JobPanel, with_problems
from napari_leafseg.gui.notes import Notes
from napari_leafseg.gui.parts import Choice, Fields, button, column, folded, form, row
from napari_leafseg.gui.planes import plane, polygons_on
from napari_leafseg.gui.settings_dialog import open_settings
from napari_leafseg.gui.status import Status
from napari_leafseg.gui.workspace import Workspace, workspace_of
from napari_leafseg.io.imaging.images import as_labels
from napari_leafseg.leaves import Frame, TrackMethod
from napari_leafseg.merging import has_corrections
from napari_leafseg.series import frame_range
from napari_leafseg.words import counted

AUTOMATIC, SEGMENTED = "automatic", "leaves from Segment"
EARLIER = " It began at the image in view. For the earlier frames, press Re-track from here."
LEAD_MS = 300


def conclude_tracking(workspace: Workspace, film: Film, run: Tracking, failures: list[str]) -> str:
    """Show what a run found, and return what to say of it."""
    if film.lapse.closed:
        return "The time-lapse was closed. The frames that were done are saved."
    result = workspace.open_result(film.image)
    active = workspace.viewer.layers.selection.active
    if active is not None and active is film.references.layer:
        result.use_tool(result.leaves.layer, "pan_zoom")  # Or a click on a leaf draws a region.
    film.tracks.show()
    leaves, done = counted(len(run.leaf_ids), "leaf", "leaves"), len(run.done)
    said = f"Tracked {leaves} through {counted(done, 'frame', 'frames')}."
    if done and not run.leaf_ids:
        said = "No leaves were found. Outline them in a Shapes layer, and start from that."
    elif run.stopped.is_set() and run.done and max(run.done) < run.frames[-1]:
        said = f"Stopped. {said} To go on, start from frame {max(run.done) + 1}."
    if doubted := sorted(at for at in run.done if film.lapse.entries[at].note):
        said += (
            f" {counted(len(doubted), 'frame is', 'frames are')} in doubt, from frame {doubted[0]}."
        )
    return with_problems(said, failures)


def _carry_corrections(still: Frame, document: Document) -> None:
    """Make a still's corrections those of its frame, or the next run would redraw them."""
    document.attach()
    frame = document.frame
    if has_corrections(still) and not has_corrections(frame) and still.shape == frame.shape:
        document.commit("copy of the corrections", replace(document.snapshot, frame=still))


class TrackWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.notes, self.status = Notes(workspace), Status(workspace)
        self.start = Choice(
            "The initial contours, in the first frame of the range.\n"
            "automatic: they are found, or taken from leaves that you corrected or tracked before."
        )
        self.method = Choice(
            "full: also finds new leaves, and follows a camera that moved.\n"
            "The snakes follow the initial contours alone, by their edges."
        )
        self.method.offer([(method.value, method) for method in TrackMethod], TrackMethod.FULL)
        self.first, self.last = QSpinBox(), QSpinBox()
        self.reference = QComboBox()
        self.reference.setEditable(True)
        self.reference.addItems(["wet", "dry", "soil"])
        self.reference.setToolTip("The name of the region. With wet and dry, you get CWSI and Ig.")
        for field in self.first, self.last, self.reference:
            field.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.draw_button = button(
            "Draw", "Drag over a region to measure in every frame. It is no leaf.", self._draw
        )
        self.settings_button = button(
            "Times and temperatures…",
            "Start and interval, unit and scale, FLIR's settings, edge pixels and a logger.",
            lambda: self.job.attempt(lambda: open_settings(workspace)),
        )
        self.plot_button = button(
            "Over time", "Show the plot, the timeline and playback.", self._plot
        )
        self.job = JobPanel("Track", "Follow the leaves. Cancel keeps the frames that are done.")
        self.job.button.setStyleSheet("QPushButton { font-weight: bold; }")
        self.refine_button = button(
            "Refine",
            "Move the initial contours onto the edges of the image in view, with a snake.",
            lambda: self.job.attempt(self._refine),
        )
        settings: Fields = {
            "Start from": self.start,
            "Method": self.method,
            "Frames": row(self.first, QLabel("to"), self.last),
            "Reference": row(self.reference, self.draw_button),
        }
        more = row(self.settings_button, self.refine_button)
        tip = "Times and temperatures, references, the method and the frames."
        self.fold, holder = folded(tip, form(settings), more)
        self.job.buttons.insertWidget(0, self.fold)
        self.job.buttons.insertWidget(1, self.plot_button)
        column(self, self.job, holder, self.notes, self.status)

        self._film: Film | None = None
        self._plotted: Film | None = None
        self._led: tuple[Film, Tracking, int] | None = None
        self._leader = QTimer(self)
        self._leader.timeout.connect(self._lead)
        self.job.button.clicked.connect(lambda: self.job.attempt(self._track))
        self.job.running_changed.connect(self.refine_button.setHidden)
        self.reference.currentTextChanged.connect(self._name_reference)
        workspace.layers_changed.connect(self._list_layers)
        workspace.changed.connect(self._refresh)
        workspace.curves_changed.connect(self._plot_once)
        self._list_layers()
        self._refresh()

    def _list_layers(self) -> None:
        layers = [(layer.name, layer) for layer in self.workspace.layers(Shapes, Labels)]
        self.start.offer(
            [(AUTOMATIC, AUTOMATIC), (SEGMENTED, SEGMENTED), *layers], self.start.value
        )

    def _refresh(self) -> None:
        film = self.workspace.film
        for part in (
            self.first,
            self.last,
            self.reference,
            self.draw_button,
            self.settings_button,
            self.plot_button,
        ):
            part.setEnabled(film is not None)
        if film is not self._film:
            self._film, last = film, len(film.lapse) - 1 if film else 0
            for box, value in (self.first, 0), (self.last, last):
                box.setMaximum(last)
                box.setValue(value)
            if not self.job.running:
                self.job.message.say("")

    def _plot(self) -> None:
        from napari_leafseg.gui.over_time import open_over_time

        open_over_time(self.workspace)

    def _plot_once(self) -> None:
        film = self.workspace.film
        if film and film is not self._plotted and len(film.curves.places):
            self._plotted = film
            self._plot()

    def _draw(self) -> None:
        def begin() -> None:
            if film := self.workspace.film:
                self.workspace.open_result()  # Undo goes through it.
                film.references.begin(self.reference.currentText().strip())

        self.job.attempt(begin)

    def _name_reference(self, name: str) -> None:
        if film := self.workspace.film:
            film.references.name = name.strip()

    def _contours(self, source: Layer | str, image: Image) -> Start:
        """Return the initial contours that `source` has in the frame in view."""
        workspace = self.workspace
        if result := workspace.results.get(image):
            result.finish_gesture()
        document = workspace.open_document(image)[1]
        where = "this image" if document.position is None else f"frame {document.position}"
        if isinstance(source, str):
            if not document.frame.leaves:
                raise LeafsegError(
                    f"There are no leaves in {where}. Segment it, or choose a layer."
                )
            return document.frame
        if isinstance(source, Shapes):
            if polygons := polygons_on(workspace.viewer, source, image):
                return polygons
        elif (labels := plane(workspace.viewer, source)).any():
            return as_labels(np.array(labels), Path(source.name))
        raise LeafsegError(f"{source.name} has no leaves in {where}.")

    def _refine(self) -> None:
        workspace = self.workspace
        image, document = workspace.open_document()
        contours, method = self._contours(self.start.value, image), self.method.value
        method = TrackMethod.PROBABILISTIC_SNAKE if method is TrackMethod.FULL else method
        run = Refinement(document, workspace.pixels(image), workspace.model(), method, contours)

        def finish(found: Frame) -> str:
            if image not in workspace.viewer.layers:
                return "The image was closed before its contours were refined."
            run.finish(found)
            workspace.open_result(image)
            lost = counted(
                run.lost, "contour found no edge and was", "contours found no edge and were"
            )
            said = f"Refined with {method}." + (f" {lost} left out." if run.lost else "")
            corrected = any(leaf.manual for leaf in document.frame.leaves)
            return said + (" Leaves that you corrected stay as they are." if corrected else "")

        self.job.start(run.find, finish, workspace.is_idle)

    def _track(self) -> None:
        workspace, album = self.workspace, self.workspace.album
        refuse_during_batch(workspace)
        if film := workspace.film:
            frames = frame_range(len(film.lapse), self.first.value(), self.last.value())
            film.go_to(frames.start)
            source = self.start.value
            self._follow(
                film, frames, None if source == AUTOMATIC else self._contours(source, film.image)
            )
        elif workspace.experiment.has_several_series:
            workspace.experiment.show()
        elif album.folder and album.shows(workspace.image):
            self._track_folder(album.folder)
        else:
            raise LeafsegError("Open a time-lapse first: a folder of frames, or a stack.")

    def _track_folder(self, folder: Path) -> None:
        """Take the folder that she pages through as a time-lapse, with what she did on its page."""
        workspace, source = self.workspace, self.start.value
        image, page = workspace.open_document()
        file = page.picture.content if isinstance(page.picture.content, Path) else None
        given = source != AUTOMATIC or has_corrections(page.frame)
        contours = self._contours(source, image) if given else None

        def follow() -> None:
            if film := workspace.film:
                files = [frame.path for frame in film.lapse.sequence.sources]
                first = files.index(file) if given and file in files else 0
                self._refresh()
                self.first.setValue(first)
                film.go_to(first)
                if isinstance(contours, Frame) and file in files:
                    _carry_corrections(contours, film.lapse.document(first))
                self._follow(film, range(first, len(files)), contours, EARLIER if first else "")

        workspace.album.open(folder, time_lapse=True, then=follow)

    def _follow(self, film: Film, frames: range, contours: Start | None, note: str = "") -> None:
        run = Tracking(film.lapse, self.workspace.model(), frames, self.method.value, contours)

        def finish(failures: list[str]) -> str:
            self._lead()
            return conclude_tracking(self.workspace, film, run, failures) + note

        self.job.start(run.follow, finish, self.workspace.is_idle, run.stopped.set)
        self.workspace.open_result_soon(film.image)
        self._led = film, run, film.position
        self._leader.start(LEAD_MS)

    def _lead(self) -> None:
        """Move the slider along with the run, until the user moves it or begins an edit."""
        if self._led is None:
            return
        film, run, position = self._led
        if film.lapse.closed or film.position != position or not self.workspace.is_idle():
            self._led = None
        elif run.done:
            film.go_to(run.done[-1])
            self._led = (film, run, film.position) if self.job.running else None
        elif not self.job.running:
            self._led = None
        if self._led is None:
            self._leader.stop()
