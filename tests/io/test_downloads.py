import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.downloads import fetch
from napari_leafseg.progress import Cancelled


def test_it_is_downloaded_once(publisher):
    fractions = []
    assert fetch(publisher.download, fractions.append).read_bytes() == publisher.body
    assert fractions == sorted(fractions) and fractions[0] < fractions[-1] == 1
    assert fetch(publisher.download).read_bytes() == publisher.body
    assert publisher.requests == 1


def test_a_damaged_copy_is_replaced(publisher):
    fetch(publisher.download).write_bytes(b"half")
    assert fetch(publisher.download).read_bytes() == publisher.body


@pytest.mark.parametrize(
    ("fault", "value", "message"),
    [
        ("status", 404, "Cannot download"),
        ("break_off_at", 1000, "Cannot download"),
        ("body", b"<html>Log in to the guest network</html>", "not the published file"),
    ],
)
def test_a_failure_is_explained_and_leaves_nothing(publisher, fault, value, message):
    setattr(publisher, fault, value)
    with pytest.raises(LeafsegError, match=message) as raised:
        fetch(publisher.download)
    assert publisher.download.url in str(raised.value)
    assert not list(publisher.cache.iterdir())


def test_a_cache_that_cannot_be_written_is_named(publisher):
    publisher.cache.touch()
    with pytest.raises(LeafsegError, match=r"Cannot save tray\.jpg in .*cache"):
        fetch(publisher.download)


def test_cancelling_leaves_nothing(publisher):
    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        fetch(publisher.download, cancel)
    assert not list(publisher.cache.iterdir())
