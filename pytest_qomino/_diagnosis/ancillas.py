"""Name the ancillas that are left dirty, and the last gate on each."""

from collections.abc import Iterator, Sequence

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.gate_words import line_and_node_text
from pytest_qomino._diagnosis.outline import Outline

_MAX_NAMED = 3


def last_gates(kind: str, wires: Sequence[int], program: Program, binding: Binding) -> Iterator[Clue]:
    """Yield a clue of this kind for each of the first few wires."""
    if not wires:
        return
    outline = Outline(binding.bind(program.source, "The circuit"))
    for wire in wires[:_MAX_NAMED]:
        gates = (node for node in reversed(outline.nodes) if wire in node.wires)
        last = next((node for node in gates if node.instruction.name not in (*IDLING, "measure")), None)
        if last is not None:
            yield Clue(kind, qubit=program.qubits_ending_on([wire])[0], gate=line_and_node_text(last))
