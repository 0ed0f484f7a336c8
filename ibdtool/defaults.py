"""Defaults that both the command line and the library state. Importing them costs nothing."""

SEED = 2017
