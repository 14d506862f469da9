"""The figures of docs/figures/primitives.md."""
