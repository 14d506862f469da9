"""`Resources`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._circuits.blocks import JUMPS
from pytest_qomino._circuits.costs import count_gates, depth_of, names_in, unrolled
from pytest_qomino._circuits.gates import STANDARD, STANDARD_GATES
from pytest_qomino._circuits.program import IDLING, walk
from pytest_qomino._core.errors import Unfit, UsageError, is_whole, shown, suggestion
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import NAMES
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.failures import refusing
from pytest_qomino._devices.targets import open_target
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.clifford.t_costs import TCosts, t_costs
from pytest_qomino._oracles.result import Result

_WIDTHS = {name: gate.num_qubits for name, gate in STANDARD_GATES.items() if gate.num_qubits}
_IN_EVERY_BASIS = frozenset(STANDARD.keys() - _WIDTHS.keys()).union(
    IDLING, open_target([]).operation_names, ["box"]
)

_UNCOUNTED_ROTATIONS = (
    "Each rotation costs T gates that were not counted. Allow them with max_rotations, or have them"
    " synthesized with basis_gates=['h', 's', 'sdg', 't', 'tdg', 'x', 'cx']."
)
_FIGURES = {
    "max_depth": "depth",
    "max_two_qubit_gates": "two-qubit gates",
    "max_two_qubit_depth": "two-qubit depth",
    "max_t": "T gates",
    "max_t_depth": "T depth",
    "max_toffolis": "Toffolis",
    "max_rotations": "rotations",
}


@dataclass(frozen=True, kw_only=True)
class Resources:
    """The circuit fits these limits: in `basis_gates`; else as compiled for the backend; else as written.

    As written, gates on three or more qubits are unrolled. Final measurements, barriers and delays do not
    count. Gates count in every branch of control flow. Parameters may be left unbound. A gate with no
    definition counts as one gate, and `max_gates` and `basis_gates` may name it.

    Attributes:
        max_depth: The longest chain of instructions.
        max_two_qubit_gates: Their number.
        max_gates: The number of each gate, by name, as in {"cx": 6}.
        max_two_qubit_depth: The most two-qubit gates in one chain.
        basis_gates: Count in these gates, with all qubits linked, whatever the backend.
        max_t: T gates however they are spelt, such as `p(pi / 4)`. A Toffoli has seven.
        max_t_depth: The most T gates in one chain.
        max_toffolis: The number of `ccx`, `ccz`, `cswap` and `rccx`.
        max_rotations: Rotations by any angle but a multiple of π/4. Beside a limit on T gates it is 0 by
            default, since each would cost T gates that were not counted.

    Examples:
        >>> from qiskit.circuit.library import CCXGate
        >>> from pytest_qomino import Resources, check
        >>> check(CCXGate(), Resources(max_t=4)).reason
        'the circuit is too large: T gates 7, over the limit of 4; rotations 0, within the limit of 0.'
    """

    max_depth: int | None = None
    max_two_qubit_gates: int | None = None
    max_gates: Mapping[str, int] | None = None
    max_two_qubit_depth: int | None = None
    basis_gates: Collection[str] | None = None
    max_t: int | None = None
    max_t_depth: int | None = None
    max_toffolis: int | None = None
    max_rotations: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.max_gates, Mapping | None):
            raise UsageError(
                f"Resources got max_gates={shown(self.max_gates)}. Give a limit for each name, as in"
                " {'cx': 6}."
            )
        limits = {name: limit for name in _FIGURES if (limit := getattr(self, name)) is not None}
        limits |= {f"max_gates[{name!r}]": limit for name, limit in (self.max_gates or {}).items()}
        if not limits:
            raise UsageError(
                f"Resources() has no limit, so it could not fail. Give {', '.join(_FIGURES)} or max_gates."
            )
        for name, value in limits.items():
            if not is_whole(value):
                raise UsageError(f"Resources got {name}={shown(value)}. Give a whole number from 0.")
        if self.basis_gates is not None:
            object.__setattr__(self, "basis_gates", basis := _basis(self.basis_gates))
            if absent := [name for name in self.max_gates or {} if name not in basis]:
                raise UsageError(
                    f"max_gates names {absent[0]!r}, which is not in basis_gates, so that limit could not"
                    " fail. Add the gate to the basis, or limit one that is in it."
                )


def _basis(given: object) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    names = [name for name in names if not (isinstance(name, str) and name in _IN_EVERY_BASIS)]
    if not names:
        raise UsageError(f"Resources got basis_gates={shown(given)}. Give a list, such as ['u', 'cx'].")
    return tuple(sorted(set(map(str, names))))


def _refuse_unknown(
    names: Iterable[object], known: Collection[str], argument: str, way_out: str = ""
) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise UsageError(
                f"{argument} names {shown(name)}, which is not one of Qiskit's standard gates, nor a gate of"
                f" the circuit that has no definition.{suggestion(str(name).lower(), known)}{way_out}"
            )


class ResourcesAssertion(Assertion, kind=Resources):
    """Counting takes no simulation and no shots."""

    idle_settings = tuple(set(NAMES) - {"backend", "optimization_level", "readout"})
    takes_unbound = takes_opaque = True

    @classmethod
    def idle_for(cls, expected: Resources) -> tuple[str, ...]:
        if expected.basis_gates is None:
            return cls.idle_settings
        return (*cls.idle_settings, "backend", "readout")

    def read(self, expected: Resources) -> None:
        self._basis, self._gates = expected.basis_gates, dict(expected.max_gates or {})
        self._opaque = {gate.name: gate for gate in self.case.program.opaque}
        self._widths = _WIDTHS | {name: gate.num_qubits for name, gate in self._opaque.items()}
        _refuse_unknown(self._gates, self._widths, "max_gates", " For anything else, assert on count_ops().")
        _refuse_unknown(self._basis or (), self._widths, "basis_gates")
        limits = {figure: getattr(expected, name) for name, figure in _FIGURES.items()}
        limits |= {f"{name} gates": limit for name, limit in self._gates.items()}
        has_t_budget = expected.max_t is not None or expected.max_t_depth is not None
        self._forbids_rotations = has_t_budget and expected.max_rotations is None
        if self._forbids_rotations:
            limits["rotations"] = 0
        self._limits = {name: limit for name, limit in limits.items() if limit is not None}
        if self.case.initial is not None or self.case.qubits is not None or self.case.clbits is not None:
            raise UsageError(
                "Resources is about the whole circuit, whatever its input. Leave initial, qubits and clbits"
                " out."
            )

    def exact(self) -> Result:
        program, device = self.case.program, self.case.device
        if self._basis is not None:
            circuit = self._in_basis(self._basis)
            used = self._used(circuit) | self._t_figures(circuit, self._basis)
            return self._result(used, f", in {', '.join(self._basis)},", self._t_notes(circuit))
        if device is None or not program.num_qubits:
            used = self._as_written() | self._t_figures(program.body, ())
            return self._result(used, "", self._t_notes(program.body))
        experiment = self.case.experiment(list(program.final_measurements.values()))
        compiled = device.compiler.compile(experiment, self.settings.optimization_level)
        # The limit on a gate that the device lacks would hold for any circuit.
        foreign = [name for name in self._gates if name not in device.compiler.operation_names]
        written = {f"{name} gates": self._as_written()[f"{name} gates"] for name in foreign}
        notes = [f"{device.name} has no {name} gate, so those were counted as written." for name in foreign]
        written |= self._t_figures(compiled.circuit, device.compiler.operation_names)
        notes += self._t_notes(compiled.circuit if "t" in device.compiler.operation_names else program.body)
        if compiled.note:
            notes.append(compiled.note)
        used = self._used(compiled.circuit) | written
        links = [name for name in self._gates if self._widths[name] == 2 and name not in foreign]
        if device.compiler.has_mixed_links and len(links) == 1:
            used[f"{links[0]} gates"] = used["two-qubit gates"]
            notes.append(f"The links of {device.name} have different gates. All were counted as {links[0]}.")
        if compiled.is_as_given:
            return self._result(used, f", as given for {device.name},", tuple(notes))
        how = f", compiled for {device.name},"
        return self._result(used, how, tuple(notes), lambda: self._explain(device, written))

    def _result(
        self,
        used: Mapping[str, int],
        how: str,
        notes: tuple[str, ...] = (),
        explain: Callable[[], Iterable[Clue]] = tuple,
    ) -> Result:
        if self._fits(used):
            return Result("pass", f"the circuit{how} fits: {self._figures(used)}.", notes=notes)
        reason = f"the circuit{how} is too large: {self._figures(used)}."
        if self._forbids_rotations and used["rotations"]:
            notes = (*notes, _UNCOUNTED_ROTATIONS)
        return Result("bug", reason, notes=notes, explain=explain)

    def _explain(self, device: Device, written: Mapping[str, int]) -> Iterable[Clue]:
        basis = sorted(self._widths.keys() & device.compiler.operation_names - {"id"})
        if self._fits(unrouted := self._used(self._in_basis(basis)) | dict(written)):
            pinned = sorted({*basis, *self._gates})
            yield Clue("routing", figures=self._figures(unrouted), basis=pinned)
        elif self._fits(used := self._as_written() | self._t_figures(self.case.program.body, ())):
            yield Clue("translation", figures=self._figures(used))

    def _fits(self, used: Mapping[str, int]) -> bool:
        return all(used[name] <= limit for name, limit in self._limits.items())

    def _figures(self, used: Mapping[str, int]) -> str:
        return "; ".join(
            f"{name} {used[name]}, {'within' if used[name] <= limit else 'over'} the limit of {limit}"
            for name, limit in self._limits.items()
        )

    def _t_figures(self, compiled: QuantumCircuit, basis: Collection[str]) -> dict[str, int]:
        """Count as `compiled` if the `basis` has the gate. Any other hides it, so count as written."""
        figures, program = {}, self.case.program
        if self._opaque and not {"rotations", "Toffolis"}.isdisjoint(self._limits):
            raise UsageError(
                f"The gate {min(self._opaque)!r} has no definition, so its T gates, rotations and Toffolis"
                " are unknown. Give it one, or limit it by name in max_gates."
            )
        if "rotations" in self._limits:  # The T gates that stand for an unbound angle depend on its value.
            is_compiled = "t" in basis and not self.case.binding.unbound(program.source)
            costs = _t_costs(compiled if is_compiled else program.body)
            figures = {"T gates": costs.t_gates, "T depth": costs.t_depth, "rotations": costs.rotations}
        if "Toffolis" in self._limits:
            costs = _t_costs(compiled if "ccx" in basis else program.body)
            if costs.wide_gate and costs.toffolis <= self._limits["Toffolis"]:
                raise UsageError(
                    f"How many Toffolis {costs.wide_gate} takes depends on its synthesis: the circuit needs"
                    f" at least {costs.toffolis}. Synthesize it first, as with synth_mcx_n_clean_m15."
                )
            figures["Toffolis"] = costs.toffolis
        return figures

    def _t_notes(self, circuit: QuantumCircuit) -> tuple[str, ...]:
        """Say so if a limit on `t` by its name would be mistaken for a T budget."""
        if {"t", "tdg"}.isdisjoint(self._gates) or "rotations" in self._limits or self._opaque:
            return ()
        costs, names = _t_costs(circuit), names_in(unrolled(circuit))
        if costs.t_gates == names["t"] + names["tdg"] and not costs.rotations:
            return ()
        return (
            f"max_gates goes by name. However they are spelt, there are {plural(costs.t_gates, 'T gate')} and"
            f" {plural(costs.rotations, 'other rotation')}. For a T budget, use max_t.",
        )

    def _as_written(self) -> dict[str, int]:
        """A gate on three or more qubits is counted before it is unrolled."""
        body = self.case.program.body
        names = names_in(body)
        wide = {f"{name} gates": names[name] for name in self._gates if self._widths[name] > 2}
        return self._used(unrolled(body)) | wide

    def _in_basis(self, basis: Collection[str]) -> QuantumCircuit:
        body = self.case.program.body
        has_jumps = any(instruction.name in JUMPS for instruction, _ in walk(body))
        target = open_target([name for name in basis if name in _WIDTHS], has_jumps=has_jumps)
        for name in self._opaque.keys() & basis:
            angles = [Parameter(f"p{index}") for index in range(len(self._opaque[name].params))]
            target.add_instruction(Gate(name, self._widths[name], angles))
        with refusing(f"Qiskit cannot write the circuit in the gates {list(basis)}", "Add to basis_gates."):
            return transpile(
                body,
                target=target,
                optimization_level=self.settings.optimization_level,
                seed_transpiler=0,
                qubits_initially_zero=False,
            )

    def _used(self, circuit: QuantumCircuit) -> dict[str, int]:
        names = names_in(circuit)
        used = {f"{name} gates": names[name] for name in self._gates}
        narrow = unrolled(circuit)
        if "depth" in self._limits:
            used["depth"] = depth_of(circuit, 1)
        if "two-qubit depth" in self._limits:
            used["two-qubit depth"] = depth_of(narrow, 2)
        return used | {"two-qubit gates": count_gates(narrow, 2)}


def _t_costs(circuit: QuantumCircuit) -> TCosts:
    try:
        return t_costs(circuit)
    except Unfit as cause:
        raise UsageError(f"The circuit's T gates cannot be counted: {cause}. Synthesize it first.") from None
