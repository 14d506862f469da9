"""Benchmarks of ``--qomino-mutate``."""
