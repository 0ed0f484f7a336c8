"""Each module lists its `JOBS`."""
