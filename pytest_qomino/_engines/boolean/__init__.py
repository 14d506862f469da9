"""Engines that run every basis input at once, as Boolean functions. `_boolean/` has their mathematics.

They import it only when asked, since every check loads this folder.
"""

from pytest_qomino._engines.boolean import flags, one_input, processes, proofs, rows, simulated, testing

__all__ = ["flags", "one_input", "processes", "proofs", "rows", "simulated", "testing"]
