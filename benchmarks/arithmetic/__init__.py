"""Arithmetic against Python functions: the figures of docs/figures/arithmetic.md."""
