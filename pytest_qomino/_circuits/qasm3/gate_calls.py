"""The definitions of gates, and what a call of one adds to the circuit."""

import math
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from openqasm3 import ast
from qiskit.circuit import (
    ControlModifier,
    Gate,
    InverseModifier,
    Operation,
    ParameterExpression,
    PowerModifier,
)
from qiskit.circuit.library import GlobalPhaseGate

from pytest_qomino._circuits.gate_names import usable_name
from pytest_qomino._circuits.made_gates import defined
from pytest_qomino._circuits.qasm3 import gates
from pytest_qomino._circuits.qasm3.expressions import Evaluator
from pytest_qomino._circuits.qasm3.gates import GateKind
from pytest_qomino._circuits.qasm3.memory import ProgramMemory, Variable
from pytest_qomino._circuits.qasm3.phases import Convention
from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._circuits.qasm3.values import FLOAT, known


class GateCalls(Evaluator):
    """Knows the gates in scope."""

    def __init__(
        self,
        memory: ProgramMemory,
        is_version_2: bool,
        offered: Mapping[str, GateKind],
        convention: Convention,
    ) -> None:
        """The program may use the `offered` gates, or define its own under their names."""
        super().__init__(memory, is_version_2)
        self._offered = offered
        self._convention = convention
        self._gates = dict(gates.BUILT_IN)
        self._disputed_in: dict[int, str | None] = {}  # The `disputed_gate` of each defined gate, by its id.

    @abstractmethod
    def run(self, statements: Iterable[Any]) -> None:
        """Add the instructions of `statements`."""

    def define_gate(self, name: str, kind: GateKind) -> None:
        if name in self._gates:
            raise Invalid(f"{name!r} is already defined")
        self._gates[name] = kind

    def gate_kind(self, node: ast.QuantumGateDefinition) -> GateKind:
        """Its body is read for each set of angles, and sees only what was defined before it."""
        constants = {
            name: meaning
            for name, meaning in self.seen_by_definitions().items()
            if isinstance(meaning, Variable) and not isinstance(meaning.origin, ast.IODeclaration)
        }
        earlier_gates = dict(self._gates)

        @cache
        def make(*angles: Any) -> Gate:
            inner = ProgramMemory(set(), self.memory.source, num_qubits=len(node.qubits))
            outer_memory, outer_gates = self.memory, self._gates
            self.memory, self._gates = inner, earlier_gates
            try:
                with self.scope(ChainMap({}, constants)):
                    for formal, angle in zip(node.arguments, angles, strict=True):
                        variable = Variable(formal.name, FLOAT, angle, formal, depth=0, is_constant=True)
                        self.bind(formal.name, variable)
                    for formal, qubit in zip(node.qubits, inner.circuit.qubits, strict=True):
                        self.bind(formal.name, qubit)
                    self.run(node.body)
            finally:
                self.memory, self._gates = outer_memory, outer_gates
            body = inner.finished()
            if body.num_qubits > len(node.qubits):
                raise Invalid(f"the gate {node.name.name!r} names a physical qubit")
            gate = defined(usable_name(node.name.name), angles, body)
            self._disputed_in[id(gate)] = inner.disputed_gate
            return gate

        return GateKind(make, len(node.arguments), len(node.qubits))

    def call_gate(self, node: ast.QuantumGate) -> None:
        name = node.name.name
        kind = self._gates.get(name) or self._offered.get(name)
        if kind is None:
            raise Invalid(f"gate {name!r} is not defined")
        if not 0 <= kind.num_angles - len(node.arguments) <= kind.optional:
            raise Invalid(f"gate {name!r} takes {kind.num_angles} angles, not {len(node.arguments)}")
        if node.duration is not None:
            raise Lacking("a gate with a duration")
        angles = [self.angle(argument) for argument in node.arguments]
        gate = kind.make(*angles)
        phase = self._extra_phase(kind, angles)
        if self._convention is Convention.UNSTATED:
            self._note_dispute(self._disputed_in.get(id(gate)) if phase is None else name, node.modifiers)
        if phase is None:
            self._apply(gate, node)
        elif node.modifiers:
            self._apply(gates.with_phase(gate, phase), node)
        else:
            num_copies = self._apply(gate, node)
            self.memory.circuit.global_phase += num_copies * phase

    def _extra_phase(self, kind: GateKind, angles: list[Any]) -> Any:
        """Return the phase that this program's gate has over Qiskit's, or None if it has none."""
        if kind.extra_phase is None or self._convention is Convention.QISKIT:
            return None
        phase = kind.extra_phase(*angles)
        return phase if isinstance(phase, ParameterExpression) or phase % math.tau else None

    def _note_dispute(self, gate_name: str | None, modifiers: Sequence[Any]) -> None:
        """Refuse a modifier that makes more than a global phase of the disputed phase of a gate."""
        if gate_name is None:
            return
        self.memory.disputed_gate = gate_name
        for one in modifiers:
            name = one.modifier.name
            if name == "inv" or (name == "pow" and self._power(one).is_integer()):
                continue
            raise Ambiguous(
                f"the specification gives {gate_name} another phase than Qiskit does, which matters under"
                f" {name} @. Use other gates of stdgates.inc, whose cu controls Qiskit's U; or, for the"
                " specification's, include stdgates.inc and write gphase(0); once"
            )

    def _power(self, modifier: ast.QuantumGateModifier) -> float:
        return float(known(self.angle(modifier.argument, "a gate's power"), "a gate's power"))

    def _modified(self, gate: Operation, modifiers: Sequence[ast.QuantumGateModifier]) -> Operation:
        for one in reversed(modifiers):
            name = one.modifier.name
            if name == "inv":
                modifier: InverseModifier | PowerModifier | ControlModifier = InverseModifier()
            elif name == "pow":
                modifier = PowerModifier(self._power(one))
            else:
                count = 1 if one.argument is None else self.size(one.argument)
                modifier = ControlModifier(count, 2**count - 1 if name == "ctrl" else 0)
            gate = gates.modified(gate, modifier)
        return gate

    def _apply(self, gate: Operation, node: ast.QuantumGate | ast.QuantumPhase) -> int:
        """Add the gate, once for each place in its registers. Return how often that is."""
        if node.modifiers:
            gate = self._modified(gate, node.modifiers)
        operands = [self.qubits(one) for one in node.qubits]
        if len(operands) != gate.num_qubits:
            raise Invalid(f"the gate takes {gate.num_qubits} qubits, not {len(operands)}")
        lengths = {len(one) for one in operands if isinstance(one, tuple)}
        if not lengths:
            self.memory.add_gate(gate, operands)
            return 1
        if len(lengths) > 1:
            raise Invalid(f"the gate is given registers of the sizes {sorted(lengths)}")
        (length,) = lengths
        self.count(length - 1)
        for place in range(length):
            self.memory.add_gate(gate, [one[place] if isinstance(one, tuple) else one for one in operands])
        return length

    def call_gphase(self, node: ast.QuantumPhase) -> None:
        angle = self.angle(node.argument)
        if not node.modifiers:
            self.memory.circuit.global_phase += angle
            return
        gate = GlobalPhaseGate(angle)
        controls = self._modified(gate, node.modifiers).num_qubits
        self._apply(gate, replace(node, qubits=node.qubits[:controls]))  # Further qubits change nothing.
