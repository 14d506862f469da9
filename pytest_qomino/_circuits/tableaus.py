"""Stim's tableaus as matrices."""

import numpy as np
import stim


def exact_matrix(tableau: stim.Tableau) -> np.ndarray:
    """Return a Clifford's matrix. Stim's has single precision, but each entry is 0 or one size times i^k."""
    loose = tableau.to_unitary_matrix(endian="little").astype(complex)
    rounded = np.round(loose / loose.flat[np.abs(loose).argmax()])
    return rounded / np.linalg.norm(rounded[0])
