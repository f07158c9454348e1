"""Errors whose messages are written for the user."""


class LeafsegError(Exception):
    """Something the user can put right. The message is a plain sentence that names the cause."""
