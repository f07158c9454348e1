"""Says what was found in the current image, where it is saved, and what went wrong."""

from qtpy.QtWidgets import QWidget

from napari_leafseg.editing.document import Document
from napari_leafseg.gui.parts import Message, PathLabel, column
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.words import counted


def describe(document: Document, action: str = "Segment") -> str:
    """`action` is the button that finds leaves."""
    snapshot, frame = document.snapshot, document.frame
    if reason := document.excluded.frame:
        return f"Excluded: {reason}."
    if frame.image_changed:
        return "The image has changed since you corrected it. Look it over, and mark it Checked."
    if snapshot.stale:
        return f"The image has changed since these leaves were found. Press {action} again."
    if not (frame.leaves or snapshot.run):
        centres = f"{counted(len(frame.plants), 'centre', 'centres')}. " if frame.plants else ""
        return f"{centres}Press {action} to find the leaves."
    if action == "Track" and not frame.leaves:
        return "No leaves in this frame."
    if not frame.plants and frame.deleted_centres:
        return "You deleted the last plant. To have one again, click its centre with Centre."
    if not frame.plants:
        return "No plant found. If there is one, place its centre and press Segment again."
    found = counted(len(frame.leaves), "leaf", "leaves")
    parts = [f"{found} on {counted(len(frame.plants), 'plant', 'plants')}"]
    if corrected := sum(leaf.manual for leaf in frame.leaves):
        parts.append(f"{corrected} corrected")
    return ", ".join(parts) + (". Checked." if frame.checked else ".")


class Status(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.summary, self.place, self.problem = Message(), PathLabel(), Message()
        column(self, self.summary, self.place, self.problem)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self._workspace
        document = workspace.result.document if workspace.result else None
        action = "Track" if workspace.film else "Segment"
        if workspace.album.opening:
            self.summary.say(f"Opening {workspace.album.opening}…")
        elif document:
            self.summary.say(describe(document, action))
        elif workspace.image is not None:
            self.summary.say(f"Press {action} to find the leaves.")
        else:
            self.summary.say("No image is open.")
        project = document.project if document else None
        self.place.show_path("Saved in ", project.store.path if project else None)
        self.problem.warn(workspace.problem)
