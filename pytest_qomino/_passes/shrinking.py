"""Cut a circuit down to the few instructions on which the passes still fail."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.private import append
from pytest_qomino._core.progress import progress

MAX_SECONDS = 10.0
"""Of CPU time. The passes are the user's, so nothing else foretells what a run costs."""
_MAX_OPENINGS = 4
_OTHER_CALLS = ("measure", "reset", "barrier")


class Small(NamedTuple):
    """A circuit that was seen to fail.

    Attributes:
        indices: Where its instructions stand in the user's circuit, whose bits it has. None if it stands
            alone: it is a `QuantumCircuit(n, m)` and calls of that.
    """

    circuit: QuantumCircuit
    indices: Sequence[int] | None


def is_call(instruction: CircuitInstruction) -> bool:
    """Tell whether one call with numbers alone adds this instruction."""
    if instruction.is_standard_gate():
        return instruction.label == STANDARD[instruction.name].label and not instruction.is_parameterized()
    return instruction.name in _OTHER_CALLS and instruction.label is None


class Shrinker:
    """Drops ever shorter stretches of instructions, and the qubits that this leaves idle.

    Args:
        fails: Runs the passes on a circuit. Each circuit for which it holds is the `best` so far.
        may_renumber: Whether the check means the same on fewer bits.
    """

    def __init__(
        self, circuit: QuantumCircuit, fails: Callable[[QuantumCircuit], bool], *, may_renumber: bool
    ) -> None:
        self._original, self._fails, self._may_renumber = circuit, fails, may_renumber
        self._deadline = time.process_time() + MAX_SECONDS
        self.best = Small(circuit, range(len(circuit.data)))
        self.is_finished = False

    def run(self) -> None:
        with contextlib.suppress(TimeoutError):
            self._reduce()
            if self.best.indices is not None and self._opened():
                self._reduce()
            self.is_finished = True

    def _reduce(self) -> None:
        """Narrow circuits are the quickest to check. But a pass may need the width, or some qubit's place."""
        for narrows in (True, False) if self._may_renumber else (False,):
            self._drop_stretches(narrows)
        for narrows in (True, False) if self._may_renumber else (False,):
            if self._stands_alone(self.best.circuit, narrows):
                return

    def _drop_stretches(self, narrows: bool) -> None:
        length = max(1, len(self.best.circuit.data) // 2)
        while True:
            size, start = len(self.best.circuit.data), 0
            while start < (left := len(self.best.circuit.data)):
                total = len(self._original.data)
                progress(max(0, total - left), total, "instructions dropped")
                if not self._keeps([*range(start), *range(start + length, left)], narrows):
                    start += length
            if length == 1 and left == size:
                return
            length = max(1, min(length, left) // 2)

    def _keeps(self, kept: Sequence[int], narrows: bool) -> bool:
        whole, indices = self.best
        part = whole.copy_empty_like()
        for index in kept:
            append(part, whole.data[index])
        if narrows:
            return self._stands_alone(part, narrows)
        return self._take(Small(part, None if indices is None else [indices[index] for index in kept]))

    def _stands_alone(self, circuit: QuantumCircuit, narrows: bool) -> bool:
        if not all(map(is_call, circuit.data)):
            return False
        qubits, clbits = circuit.qubits, circuit.clbits
        if narrows:
            used = {bit for one in circuit.data for bit in (*one.qubits, *one.clbits)}
            qubits = [bit for bit in qubits if bit in used] or qubits[:1]
            clbits = [bit for bit in clbits if bit in used]
        alone = QuantumCircuit(len(qubits), len(clbits)) if clbits else QuantumCircuit(len(qubits))
        new = dict(zip([*qubits, *clbits], [*alone.qubits, *alone.clbits], strict=True))
        for one in circuit.data:
            append(
                alone, one.replace(qubits=[new[q] for q in one.qubits], clbits=[new[c] for c in one.clbits])
            )
        return self._take(Small(alone, None))

    def _opened(self) -> bool:
        """Put their gates in the place of sub-circuits, if the passes still fail then."""
        circuit = self.best.circuit
        for _ in range(_MAX_OPENINGS):
            if not (names := {one.name for one in circuit.data if not is_call(one)}):
                return self._stands_alone(circuit, narrows=False)
            try:
                circuit = circuit.decompose(list(names))
            except Exception:  # Definitions run the user's own code.
                break
        return False

    def _take(self, small: Small) -> bool:
        if time.process_time() > self._deadline:
            raise TimeoutError
        if not self._fails(small.circuit):
            return False
        self.best = small
        return True
