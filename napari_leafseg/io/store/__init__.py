"""The `.leafseg` project: its file, what it holds, and how images enter it."""
