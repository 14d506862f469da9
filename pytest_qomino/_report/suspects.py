"""A failure's suspects: each marked in a drawing of its sub-circuit, with its line of source."""

import linecache
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qiskit.circuit import Instruction, QuantumCircuit

from pytest_qomino._circuits.private import append
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.suspect import MAX_SHOWN, Suspect
from pytest_qomino._diagnosis.gate_words import node_text
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._report.drawing import MAX_COLUMNS, MAX_WIRES, drawable, drawn_lines

MAX_LENGTH = 1000
_NEIGHBOURS = 16  # On either side, in a drawing.
_SOURCE_NEIGHBOURS = 2
_MAX_LABEL = 32


def gather_suspects(judged: Judged, root: Path) -> Callable[[], list[dict[str, Any]]]:
    """Take the circuit now, and return a function that does the slow rest."""
    if judged.circuit is None or judged.verdict.outcome != "bug":
        return list
    circuit = judged.circuit.copy()

    def described() -> list[dict[str, Any]]:
        if not (suspects := judged.verdict.suspects):
            return []
        outline = Outline(circuit)
        return [
            {
                "path": list(suspect.path),
                "gate": suspect.gate[:MAX_LENGTH],
                "change": suspect.change[:MAX_LENGTH],
                "place": suspect.place,
                "is_repair": suspect.is_repair,
                "weight": suspect.weight,
                "source": _source(suspect.place, root),
                "drawing": _drawing(suspect, outline) if rank < MAX_SHOWN else None,
            }
            for rank, suspect in enumerate(suspects)
        ]

    return described


def _source(place: str | None, root: Path) -> list[dict[str, Any]]:
    file, _, line = (place or ":0").rpartition(":")
    path = next((path for path in (root / file, Path(file).absolute()) if path.is_file()), None)
    if path is None:
        return []
    numbers = range(max(1, int(line) - _SOURCE_NEIGHBOURS), int(line) + _SOURCE_NEIGHBOURS + 1)
    texts = {number: linecache.getline(str(path), number) for number in numbers}
    return [{"line": number, "text": text.rstrip()[:MAX_LENGTH]} for number, text in texts.items() if text]


def _drawing(suspect: Suspect, outline: Outline) -> str | None:
    """The path does not tell an `if` from its `else`, but the words do."""
    where = suspect.gate.partition(": ")[0]
    nodes = (
        node for node in outline.nodes if (node.index,) == suspect.path[-1:] and node.path == suspect.path
    )
    if (node := next((node for node in nodes if node_text(node).startswith(where)), None)) is None:
        return None
    label = suspect.gate.removeprefix(where + ": ").partition(" on qubit")[0][:_MAX_LABEL]
    for reach in (_NEIGHBOURS, _NEIGHBOURS // 4, 0):
        lines = drawn_lines(_around(node, reach, f"▶ {label} ◀"))
        if lines and max(map(len, lines)) <= MAX_COLUMNS and len(lines) <= 6 * MAX_WIRES:
            return "\n".join(line.rstrip() for line in lines).strip("\n")
    return None


def _around(node: Node, reach: int, label: str) -> QuantumCircuit:
    """Return the node, as a labelled box, among its neighbours: in a wide circuit, those on its qubits."""
    body, own = node.body, node.instruction
    circuit = QuantumCircuit(body.qubits, list(body.clbits))
    for register in body.circuit.cregs:
        circuit.add_register(register)
    near = body.nodes
    if len(body.qubits) > MAX_WIRES:
        near = [one for one in near if one is node or not {*one.instruction.qubits}.isdisjoint(own.qubits)]
        near = [one for one in near if one is node or one.instruction.name != "barrier"]
    index = near.index(node)
    box = Instruction("suspect", len(own.qubits), len(own.clbits), [], label=label)
    for one in near[max(0, index - reach) : index + reach + 1]:
        operation = box if one is node else drawable(one.instruction.operation)
        append(circuit, one.instruction.replace(operation=operation))
    return circuit
