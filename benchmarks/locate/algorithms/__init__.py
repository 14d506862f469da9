"""Algorithms as people write them. `benchmarks.locate.slips` edits these files, one line at a time."""
