"""Where tasks run: in this process, in one process for each core, or on a Dask cluster."""
