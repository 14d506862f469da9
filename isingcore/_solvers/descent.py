"""Local search on any Ising model."""

import numpy as np

from isingcore._least_squares import NUM_SWAP_CANDIDATES
from isingcore._model import IsingModel
from isingcore.internal.arrays import Array, smallest


def descend(model: IsingModel, start: Array) -> Array:
    """Flip spins until neither one flip nor a flip of two promising spins lowers the energy."""
    spins = start.astype(np.float64)
    couplings = model.couplings
    local = model.fields + couplings @ spins
    rounding = 1e-12 * float(np.abs(local).max() + np.abs(model.fields).max())

    def flip(i: int) -> None:
        spins[i] = -spins[i]
        if isinstance(couplings, np.ndarray):
            local[:] += 2 * spins[i] * couplings[i]
        else:
            row = slice(couplings.indptr[i], couplings.indptr[i + 1])
            local[couplings.indices[row]] += 2 * spins[i] * couplings.data[row]

    while True:
        changes = 2 * spins * local
        if len(gainers := np.flatnonzero(changes < -rounding)):
            for i in gainers[np.argsort(changes[gainers], kind="stable")]:
                if 2 * spins[i] * local[i] < -rounding:
                    flip(i)
            continue
        few = smallest(changes, 2 * NUM_SWAP_CANDIDATES)
        block = model.couplings_among(few)
        pairs = changes[few, None] + changes[few] - 4 * block * np.outer(spins[few], spins[few])
        np.fill_diagonal(pairs, np.inf)
        if pairs.min() >= -4 * rounding:
            return spins.astype(np.int8)
        for position in np.unravel_index(pairs.argmin(), pairs.shape):
            flip(int(few[position]))
