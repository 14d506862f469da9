"""Whose phase `U`, `u2` and `u3` have in a program.

The specification's `U` is Qiskit's times exp(i theta / 2), and its `u2` and `u3` are Qiskit's times
exp(-i (phi + lambda) / 2). Qiskit and Braket write these names for their own matrices.
"""

import enum
import re

from pytest_qomino._circuits.qasm3.gates import BRAKET

# The one modifier that Qiskit writes, when it is told to include no library.
_QISKITS_CX = re.compile(r"gate cx c, t \{\s*ctrl @ U\(pi, 0, pi\) c, t;\s*\}")
_QISKITS_HEADER = re.compile(r"\s*OPENQASM 3(\.0)?;")
_NEVER_QISKITS = [
    re.compile(pattern)
    for pattern in (
        r";[ \t]*\S",  # Two statements on a line.
        r"@\s",  # A modifier.
        r"\n\s*(gphase|const|def)\b",
        r"\n\s*qubit\s+[^_\s]",  # Qiskit's loose qubits are _qubit0 and so on.
        r"\n\s*gate\s(?![^{]*\b_gate_q_0\b)",
    )
]


class Convention(enum.Enum):
    """`UNSTATED` is the specification's, but what a control would make of the difference is refused."""

    QISKIT = enum.auto()
    SPECIFICATION = enum.auto()
    UNSTATED = enum.auto()


def convention_of(text: str, has_library: bool) -> Convention:
    """Return the convention of a program in version 3, which has no comments."""
    if _is_qiskits_export(text) or (not has_library and _is_brakets_export(text)):
        return Convention.QISKIT
    # Braket writes gphase too, but it neither includes nor defines a gate.
    if re.search(r"\bgphase\b", text) and (has_library or re.search(r"\bgate\s", text)):
        return Convention.SPECIFICATION
    return Convention.UNSTATED


def _is_qiskits_export(text: str) -> bool:
    text = _QISKITS_CX.sub("", text)
    return bool(_QISKITS_HEADER.match(text)) and not any(one.search(text) for one in _NEVER_QISKITS)


def _is_brakets_export(text: str) -> bool:
    """Tell a program that only Braket's gates or pragmas give a meaning, and that defines no gate."""
    if re.search(r"\bgate\s", text):
        return False
    called = re.findall(r"[;{}@\n]\s*(\w+)(?:\(|\s+[\w$])", text)
    return not BRAKET.keys().isdisjoint(called) or re.search(r"pragma\s+braket\b", text) is not None
