from concurrent.futures import ThreadPoolExecutor

import tifffile

from napari_leafseg.editing import timelapse
from napari_leafseg.editing.following import Tracking
from napari_leafseg.editing.footage import footage_at
from napari_leafseg.editing.session import Session
from napari_leafseg.io.models import default_model
from napari_leafseg.io.samples import sample_sequence, sample_sequence_labels


def test_a_run_leaves_the_turn_free_while_its_frames_are_entered(tmp_path, monkeypatch):
    """The window may be entering them too, and each would then wait for the other for ever."""
    for hour, frame in enumerate(tifffile.imread(sample_sequence())[:2]):
        tifffile.imwrite(tmp_path / f"{hour}.tif", frame)
    session, add_sequence, was_free = Session(), timelapse.add_sequence, []
    lapse = timelapse.TimeLapse(footage_at(tmp_path), session)

    def try_turn():
        was_free.append(lapse.turn.acquire(blocking=False))
        if was_free[-1]:
            lapse.turn.release()

    def entering(*args):
        with ThreadPoolExecutor(1) as other:
            other.submit(try_turn).result()
        return add_sequence(*args)

    monkeypatch.setattr(timelapse, "add_sequence", entering)
    start = tifffile.imread(sample_sequence_labels())[0]
    assert Tracking(lapse, default_model(), range(1), start=start).follow() == []
    lapse.close()
    session.close()
    assert was_free == [True]
