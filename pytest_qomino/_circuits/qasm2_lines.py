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
    line, outside, inside = 1, "", ""
    for match in _STATEMENT.finditer(text):
        statement = match[1]
        start = line + text.count("\n", match.start(), match.start(1))
        if statement and not _DECLARATION.match(statement) and (qubit := inside or outside):
            yield f"U({start}, 0, {_MARKER:.15f}) {qubit};"
        elif register := re.match(r"qreg\s+(\w+)\s*\[\s*[1-9]", statement):
            outside = f"{register[1]}[0]"
        if match[2] != ";":
            inside = re.findall(r"\w+", statement)[-1] if match[2] == "{" else ""
        line += match[0].count("\n")
        yield match[0]


def _note(circuit: QuantumCircuit, marked: QuantumCircuit, file: str) -> None:
    origins: list[Origin] = []
    origin, instructions = Origin(), iter(circuit.data)
    for number, twin in enumerate(marked.data):
        if twin.name == "u" and twin.is_standard_gate() and abs(twin.params[2] - _MARKER) < 1e-15:
            origin = Origin((Mark(f"{file}:{round(twin.params[0])}", number),))
            continue
        own = next(instructions)
        origins += [origin] * (1 + sum(len(block.data) for block in blocks_of(own)))
        if module_of(own.operation).startswith("qiskit.qasm2") and own.operation.definition is not None:
            _note(own.operation.definition, twin.operation.definition, file)
    note_origins(circuit, origins)
