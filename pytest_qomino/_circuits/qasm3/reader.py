"""From the text of a program to its circuit."""

import contextlib
import re
import threading
from typing import Any

import openqasm3
from antlr4.error.ErrorListener import ConsoleErrorListener, ErrorListener  # type: ignore[import-untyped]
from qiskit import QuantumCircuit

from pytest_qomino._circuits.qasm3 import gates
from pytest_qomino._circuits.qasm3.flow import Flow, Jump
from pytest_qomino._circuits.qasm3.memory import Memory, StartOver

_PARSER = threading.Lock()  # All parsers share their tables.
# Qiskit 2.3 and older write a loop over whole numbers without its counter's type, which the grammar needs.
_UNTYPED_LOOP = re.compile(r"\bfor (?=\w+ in (\[[-\d:]+\]|\{[-\d, ]+\}))")


def parse(text: str) -> Any:
    """Return the syntax tree. The parser raises many unrelated types."""
    with _PARSER:
        printer, ConsoleErrorListener.INSTANCE = ConsoleErrorListener.INSTANCE, ErrorListener()
        try:  # It would print each error too.
            return openqasm3.parse(_UNTYPED_LOOP.sub("for int ", text))
        finally:
            ConsoleErrorListener.INSTANCE = printer


def circuit_of(tree: Any, source: str, is_version_2: bool) -> QuantumCircuit:
    """Return the circuit of a syntax tree, or raise a `Refusal`. Braket includes no library for its gates."""
    has_library = any(isinstance(node, openqasm3.ast.Include) for node in tree.statements)
    offered = gates.BESIDE_STDGATES if has_library else gates.BRAKET
    if is_version_2:
        offered = gates.BESIDE_QELIB1
    live: set[int] = set()
    while True:
        flow = Flow(Memory(live, source), is_version_2, offered)
        with contextlib.suppress(StartOver):
            with contextlib.suppress(Jump):
                flow.run(tree.statements)
            break
    circuit = flow.memory.finished()
    for unused in set(flow.inputs) - set(circuit.parameters):  # So that parameters= may name it.
        circuit.global_phase += unused - unused
    return circuit
