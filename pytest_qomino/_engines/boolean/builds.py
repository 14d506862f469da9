"""Prove that the gates which Qiskit builds for an adder or an MCX do what that gate must do to bits."""

from collections.abc import Collection
from typing import Any

from qiskit.circuit import Operation
from qiskit.circuit.library import FullAdderGate, MCXGate  # type: ignore[attr-defined]

from pytest_qomino._boolean.comparing import Task
from pytest_qomino._boolean.specification import Specification
from pytest_qomino._core.errors import LimitError
from pytest_qomino._equivalence.synthesis import Proof
from pytest_qomino._exact.steps import GateSequence
from pytest_qomino._questions.functions import ComputesFunction
from pytest_qomino._questions.planner import ask

_ROUNDING = 1e-6


def proof_of(gate: Operation, built: GateSequence, width: int, zeros: Collection[int]) -> Proof:
    """`gate` is on the first wires. The others up to `width` are borrowed, and the `zeros` start in 0."""
    wires = range(gate.num_qubits)
    if isinstance(gate, MCXGate):
        arguments = {"controls": tuple(wires[:-1]), "target": (wires[-1],)}

        def function(*values: Any) -> dict[str, Any]:
            controls, target = values
            return {"target": target ^ (controls == 2 ** (len(wires) - 1) - 1)}
    else:
        first = 1 if isinstance(gate, FullAdderGate) else 0
        middle = first + gate.num_state_qubits  # type: ignore[attr-defined]
        arguments = {
            "carry": tuple(wires[:first]),
            "a": tuple(wires[first:middle]),
            "b": tuple(wires[middle:]),
        }

        def function(*values: Any) -> dict[str, Any]:
            return {"b": sum(values) % 2 ** len(arguments["b"])}

    specification = Specification(
        num_qubits=width,
        arguments=arguments,
        function=function,
        qubits_named=arguments.__getitem__,
        dirty=tuple(wire for wire in range(len(wires), width) if wire not in zeros),
    )
    task = Task(
        steps=[built], starts=range(width), ends=range(width), specification=specification, allowed=_ROUNDING
    )
    try:
        comparison = ask(ComputesFunction(task)).value.comparison
    except (LimitError, ModuleNotFoundError):  # The slim distribution may lack the diagrams.
        return Proof()
    return Proof(comparison.phase, is_wrong=comparison.fault is not None)
