"""Compare what a pass has left with the circuit that went in, by an ordinary check."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Qubit

from pytest_qomino._check import Check
from pytest_qomino._circuits.binding import Binding, name_of
from pytest_qomino._circuits.program import read_program
from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.settings import IDEAL, Settings
from pytest_qomino._expectations.equivalent import Equivalent
from pytest_qomino._passes.layouts import with_layout, without_layout
from pytest_qomino._passes.running import Stage
from pytest_qomino._states.reading import read_initial

_ROLE = "The circuit in Transpiles"


@dataclass(frozen=True, eq=False, kw_only=True)
class PassComparison:
    """What the passes must keep of `circuit`.

    Attributes:
        initial: As the user gave it, but 0 for zeros in any form. None stands for every input.
        qubits, clbits: Those whose ends count, if not all. With `clbits` alone, no qubit does.
        values: Of parameters, by name. The passes see them unbound.
    """

    circuit: QuantumCircuit
    settings: Settings
    initial: Any = None
    qubits: list[int] | None = None
    clbits: list[int] | None = None
    values: Mapping[str, complex]

    @classmethod
    def read(
        cls, given: object, initial: Any, qubits: Any, clbits: Any, parameters: Any, settings: Settings
    ) -> "PassComparison":
        """Read the arguments of the check. To a pass, a transpiled circuit is one on the device's qubits."""
        circuit = without_layout(as_circuit(given, _ROLE))
        binding = Binding(parameters, circuit, fills=True)
        program = read_program(circuit, binding, _ROLE, keeps_opaque=True)
        program.refuse_two_meanings(_ROLE)
        if initial is not None:
            parties = read_initial(initial, program, binding).parties
            if all(one.vector is not None and one.vector[0] == 1 for one in parties):
                initial = 0
        binding.refuse_unused()
        return cls(
            circuit=circuit,
            settings=settings._replace(backend=IDEAL, oracle="adaptive", exact=settings.exact or "auto"),
            initial=initial,
            qubits=None if qubits is None else sorted(program.qubits(qubits, "qubits")),
            clbits=None if clbits is None else sorted(program.clbits(clbits)),
            values=binding.values,
        )

    @property
    def is_from_zeros(self) -> bool:
        return isinstance(self.initial, int) and self.initial == 0

    @property
    def fits_any_width(self) -> bool:
        """Whether it means the same for a circuit on other bits."""
        return self.qubits is None and self.clbits is None and (self.initial is None or self.is_from_zeros)

    def of(self, circuit: QuantumCircuit) -> "PassComparison":
        """Return the same about another input of the passes."""
        names = set(map(name_of, circuit.parameters))
        return replace(self, circuit=circuit, values={k: v for k, v in self.values.items() if k in names})

    def check(self, stage: Stage) -> Check:
        """Return the check of `stage`, with its `exact` result known. Or raise `UsageError`."""
        failed = []
        for reading in stage.layouts.readings(stage.circuit, self.circuit):
            if (check := self._equivalence(reading)).exact.passed:
                return check
            failed.append(check)
        return min(failed, key=lambda check: check.exact.decision == "bug")

    def holds(self, stage: Stage) -> bool | None:
        """Tell whether `stage` is right; None if that cannot be decided."""
        try:
            return {"pass": True, "bug": False}.get(self.check(stage).exact.decision)
        except UsageError:
            return None

    def _equivalence(self, actual: QuantumCircuit) -> Check:
        reference, qubits, initial = self.circuit, self.qubits, self.initial
        if self.clbits is not None and qubits is None:
            qubits = [reference.num_qubits]  # A check must compare some qubit, so both get an idle one.
            if initial is not None and not self.is_from_zeros:
                initial = self._with_idle_zero(initial)
            actual, reference = _with_idle_qubit(actual), _with_idle_qubit(reference)
        expected = Equivalent(reference)
        return Check.read(actual, expected, initial, qubits, self.values, self.settings, clbits=self.clbits)

    def _with_idle_zero(self, initial: object) -> Any:
        binding, width = Binding(self.values, fills=True), self.circuit.num_qubits
        state = read_initial(initial, read_program(self.circuit, binding, _ROLE, keeps_opaque=True), binding)
        parties = {one.places: one.circuit if one.vector is None else one.vector for one in state.parties}
        return {**parties, (width,): "0"}


def _with_idle_qubit(circuit: QuantumCircuit) -> QuantumCircuit:
    layout, wider = circuit.layout, without_layout(circuit)
    wider.add_bits([Qubit()])
    if layout is None:
        return wider
    starts, ends = layout.initial_index_layout(filter_ancillas=True), layout.final_index_layout()
    return with_layout(wider, [*starts, circuit.num_qubits], [*ends, circuit.num_qubits])
