"""Which of the viewer's Image layers are time-lapses."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from napari.layers import Image

from napari_leafseg.editing.footage import Footage, footage_of_array
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.gui.film import Film
from napari_leafseg.gui.frames import ORIGIN, Frames
from napari_leafseg.gui.pictures import check_size
from napari_leafseg.gui.planes import full_data

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


class Films:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        self._films: dict[Image, Film] = {}

    def __iter__(self) -> Iterator[Film]:
        return iter(list(self._films.values()))

    def get(self, image: Image | None) -> Film | None:
        return self._films.get(image)

    def show(self, footage: Footage, name: str) -> Image:
        """Add a layer for frames that were opened from files or from a project."""
        workspace, lapse = self._workspace, self._lapse_of(footage)
        frames = Frames(lapse)
        limits = frames.contrast_limits()
        image = Image(
            frames, name=name, rgb=frames.ndim == 4, multiscale=False, contrast_limits=limits
        )
        workspace.viewer.add_layer(image)
        self._add(image, lapse).go_to(0)
        workspace.choose_image(image)
        return image

    def open(self, image: Image) -> Film | None:
        """Return the film of a layer with one slider, which is made if it is the user's own."""
        if image in self._films or image.ndim != 3 or full_data(image).shape[0] < 2:
            return self.get(image)
        check_size(image)
        data = full_data(image)
        if isinstance(data, Frames):  # A duplicate of one of these layers.
            footage = data.lapse.footage.reopened(
                data.lapse.sequence.thermal, data.lapse.footage.clock
            )
        else:
            origin = image.metadata.get(ORIGIN) or image.source.path
            footage = footage_of_array(data, image.name, Path(origin) if origin else None)
        return self._add(image, self._lapse_of(footage))

    def tidy(self) -> None:
        """Let go of the layers that were removed."""
        for image in self._films.keys() - set(self._workspace.viewer.layers):
            self.drop(image)

    def drop(self, image: Image) -> None:
        if film := self._films.pop(image, None):
            film.close()
            if all(other.lapse is not film.lapse for other in self):
                film.lapse.close()

    def close(self) -> None:
        for film in self:
            film.lapse.close()

    def _add(self, image: Image, lapse: TimeLapse) -> Film:
        film = self._films[image] = Film(self._workspace, image, lapse)
        film.start()
        return film

    def _lapse_of(self, footage: Footage) -> TimeLapse:
        """Layers of the same frames share one, or each would overwrite the other's edits."""
        for film in self:
            if film.lapse.footage.is_same(footage):
                footage.close()
                return film.lapse
        return TimeLapse(footage, self._workspace.session)
