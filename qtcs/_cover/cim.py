"""The Coherent Ising Machine as the search's sub-solver."""

import numpy as np

from isingcore import CIM, IsingModel
from qtcs._incidence import Floats, Ints
from qtcs._qaoa.hamiltonian import Hamiltonian, bits_of

_NUM_COPIES = 4
_NUM_STEPS, _STEP_LENGTH = 40, 0.01  # Five times as many, a fifth as long, propose no better.


def second_order(hamiltonian: Hamiltonian) -> Floats:
    """Return a QUBO matrix for `hamiltonian`, up to a constant, since an Ising machine has only pairs.

    With m selected tests on a requirement, its product becomes (m - 1)(m - 2)/2 = 1 - m + m(m - 1)/2. That
    is exact for m = 0, 1 and 2, and overcharges beyond. The search ranks proposals by the true energy.
    """
    members = bits_of(hamiltonian.masks, hamiltonian.num_qubits)
    shared = np.einsum("g,gi,gj->ij", hamiltonian.penalties, members, members)
    return hamiltonian.quadratic_part() + np.triu(shared, 1) - np.diag(shared.diagonal())


def propose_with_cim(hamiltonian: Hamiltonian, rng: np.random.Generator) -> Ints:
    """Run uncoupled copies of the sub-problem in one machine, which is hardly slower than one."""
    matrix = second_order(hamiltonian)
    model = IsingModel.from_qubo(np.kron(np.eye(_NUM_COPIES), matrix / (np.abs(matrix).max() or 1.0)))
    result = CIM(model, steps=_NUM_STEPS, dt=_STEP_LENGTH).run(seed=int(rng.integers(2**31)), certify=False)
    bits = np.asarray(result.solution, np.int64).reshape(_NUM_COPIES, -1)
    return bits @ (1 << np.arange(len(matrix)))
