"""Errors whose messages are written for the user."""


class LeafsegError(Exception):
    """Something the user can put right. The message is a plain sentence that names the cause."""


def plain_error(error: Exception) -> LeafsegError:
    """Return any error as one that is only a message, and so can pass between processes."""
    if isinstance(error, LeafsegError):
        return LeafsegError(str(error))
    if isinstance(error, MemoryError):
        return LeafsegError("The computer ran out of memory. Close other programs.")
    return LeafsegError(f"Unexpected error ({type(error).__name__}: {error}).")
