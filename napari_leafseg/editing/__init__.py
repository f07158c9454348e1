"""Edits of the open project, and their one history. Nothing here imports Qt."""
