"""Prove two wide circuits equal, or different, by cancelling one against the other."""
