"""Safe ways round how PyQt hands events and destruction to Python."""

# The stubs of sip do not match it.
# mypy: disable-error-code="arg-type, func-returns-value"

from collections.abc import Callable
from typing import cast

from qtpy.QtCore import QEvent, QObject

_awaited: set[Callable[[], None]] = set()


def when_destroyed(owner: QObject, action: Callable[[], object]) -> None:
    """Keep the slot alive until then: calling one that the garbage collector emptied crashes."""

    def slot() -> None:
        _awaited.discard(slot)
        action()

    _awaited.add(slot)
    owner.destroyed.connect(slot)


def as_event[Event: QEvent](event: QEvent, kind: type[Event]) -> Event:
    """PyQt passes the wrapper of an earlier event, of any class, if one lives on at its address."""
    if isinstance(event, kind):
        return event
    from qtpy import sip  # PySide has none, and never gets here.

    return cast(Event, sip.wrapinstance(sip.unwrapinstance(event), kind))
