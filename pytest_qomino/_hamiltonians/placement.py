"""Where the qubits of an operator lie in a circuit."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_qomino._hamiltonians.sums import Pauli, pauli_on


class Placement(NamedTuple):
    """Place i of an operator starts on the wire `starts[i]`, and ends on `ends[i]`.

    The first `num_inputs` places take any input, and the others are ancillas. The wires `zeros` start in 0:
    those of the ancillas, and a device's spare qubits.
    """

    starts: Sequence[int]
    ends: Sequence[int]
    num_inputs: int
    zeros: Sequence[int]

    def telling_strings(self) -> list[Pauli]:
        """Return strings on places, all of which a circuit leaves as they are only if it does nothing."""
        strings = [pauli_on("Z", [place]) for place in range(len(self.starts))]
        return strings + [pauli_on("X", [place]) for place in range(self.num_inputs)]
