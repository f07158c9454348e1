"""Frames in time: their dates, their order, and the loggers that ran beside them."""
