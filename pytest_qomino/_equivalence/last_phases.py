"""A transpiler removes the diagonal gates just before a measurement, which cannot see them."""

from collections.abc import Iterable

from qiskit.circuit import Qubit

from pytest_qomino._circuits.gates import is_diagonal
from pytest_qomino._circuits.program import Program


def without_last_phases(program: Program, measured_wires: Iterable[int]) -> Program | None:
    """Return the program less those gates on these wires; None if it has none, or is transpiled itself."""
    measured = {program.frame.qubits[wire] for wire in measured_wires}
    following: dict[Qubit, str] = {}
    dropped = []
    for index in reversed(range(len(program.block.instructions))):
        one = program.block.instructions[index].instruction
        is_last = all(qubit in measured and following.get(qubit) == "measure" for qubit in one.qubits)
        if one.qubits and is_last and one.matrix is not None and is_diagonal(one.matrix):
            dropped.append((index,))
        following |= dict.fromkeys(one.qubits, one.name)
    if not dropped or program.is_transpiled:
        return None
    return program.edited(dict.fromkeys(dropped, ()))
