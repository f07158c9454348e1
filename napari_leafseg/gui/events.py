"""Read a Qt event as the class that its type calls for."""

# The stubs of sip do not match it.
# mypy: disable-error-code="arg-type, func-returns-value"

from typing import TypeVar, cast

from qtpy.QtCore import QEvent

Event = TypeVar("Event", bound=QEvent)


def as_event(event: QEvent, kind: type[Event]) -> Event:
    """PyQt passes the wrapper of an earlier event, of any class, if one lives on at its address."""
    if isinstance(event, kind):
        return event
    from qtpy import sip  # PySide has none, and never gets here.

    return cast(Event, sip.wrapinstance(sip.unwrapinstance(event), kind))
