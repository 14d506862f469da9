"""The line of each instruction in OpenQASM 2, of which Qiskit's reader keeps no record.

The text is read a second time, with a marker gate before each statement. That happens only after a failure.
"""

import re
from collections.abc import Callable, Iterator

from qiskit import QuantumCircuit

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.operations import module_of
from pytest_qomino._circuits.origins import LateTrail, Mark, Origin, note_origins, set_trail

_MARKER = 0.3141592e-7  # The last angle of a marker. Its first is the line.
_MAX_CHARACTERS = 1_000_000
_STATEMENT = re.compile(r"\s*([^;{}]*)([;{}])")
_DECLARATION = re.compile(r"(OPENQASM|include|qreg|creg|gate|opaque)\b")


def with_lines(
    circuit: QuantumCircuit, text: str, file: str, parse: Callable[[str], QuantumCircuit]
) -> QuantumCircuit:
    """Return the circuit that `parse` made of `text`, which has no comments, ready to tell its lines."""
    if len(text) <= _MAX_CHARACTERS:
        set_trail(circuit, LateTrail(lambda own: _note(own, parse("".join(_marked(text))), file)))
    return circuit


def _marked(text: str) -> Iterator[str]:
    """Yield the pieces of `text`, with a marker before each statement that adds instructions."""
    line = 1
    declared_qubit: str | None = None
    formal_qubit: str | None = None  # Within the definition of a gate, a marker must be on one of its qubits.
    for match in _STATEMENT.finditer(text):
        statement, ending = match.groups()
        first_line = line + text.count("\n", match.start(), match.start(1))
        qubit = formal_qubit or declared_qubit
        if statement and qubit and not _DECLARATION.match(statement):
            yield f"U({first_line}, 0, {_MARKER:.15f}) {qubit};"
        elif register := re.match(r"qreg\s+(\w+)\s*\[\s*[1-9]", statement):
            declared_qubit = f"{register[1]}[0]"
        if ending == "{":
            formal_qubit = re.findall(r"\w+", statement)[-1]
        elif ending == "}":
            formal_qubit = None
        line += match[0].count("\n")
        yield match[0]


def _note(circuit: QuantumCircuit, marked: QuantumCircuit, file: str) -> None:
    origins: list[Origin] = []
    origin = Origin()
    instructions = iter(circuit.data)
    for number, twin in enumerate(marked.data):
        if twin.name == "u" and twin.is_standard_gate() and abs(twin.params[2] - _MARKER) < 1e-15:
            origin = Origin((Mark(f"{file}:{round(twin.params[0])}", number),))
            continue
        own = next(instructions)
        origins += [origin] * (1 + sum(len(block.data) for block in blocks_of(own)))
        if module_of(own.operation).startswith("qiskit.qasm2") and own.operation.definition is not None:
            _note(own.operation.definition, twin.operation.definition, file)
    note_origins(circuit, origins)
