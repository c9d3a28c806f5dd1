"""Denoises a shot on a Dask cluster. It is a program: see `python -m unspeckle.farm --help`."""
