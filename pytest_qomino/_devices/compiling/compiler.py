"""Compile experiments for one target."""

import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Measure, Qubit, SessionEquivalenceLibrary
from qiskit.transpiler import PassManager, StagedPassManager, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import BasisTranslator, Optimize1qGatesDecomposition

from pytest_qomino._circuits.gates import STANDARD_GATES
from pytest_qomino._circuits.operations import declare_like
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import count_two_qubit_gates, walk
from pytest_qomino._circuits.stretches import with_stretches
from pytest_qomino._circuits.wiring import busy_wires, groups_of, links_of
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.limits import MAX_NOISY_MATRIX_QUBITS
from pytest_qomino._devices.compiling.as_given import (
    has_timed_box,
    is_on_physical_qubits,
    own_measurements,
    recompiled_note,
    runs_as_given,
    with_own_timing,
)
from pytest_qomino._devices.compiling.costs import Costs
from pytest_qomino._devices.compiling.in_place import InPlace
from pytest_qomino._devices.compiling.layouts import nearby_stages, sabre_stages, was_routed
from pytest_qomino._devices.compiling.stages import ROTATIONS, Toolchain
from pytest_qomino._devices.experiment import (
    Z_BASIS,
    Basis,
    Compiled,
    Experiment,
    Request,
    add_readout,
    add_readout_register,
)
from pytest_qomino._devices.noise.schedule import READ, Couplings, Schedule
from pytest_qomino._devices.noise.stated_errors import NoErrors, StatedErrors, TargetErrors
from pytest_qomino._devices.providers.rules import PLAIN, Provider
from pytest_qomino._devices.targets import out_of_service, shunning

_GATES_IN_ALL_TRIALS = 20_000
_WIDE = 12  # From this many qubits on, the kinds of trial differ so much that each is made.
_DYNAMIC = ("reset", "if_else", "switch_case", "for_loop", "while_loop", "break_loop", "continue_loop")
_transpiling = threading.RLock()  # A pass manager keeps the state of its run on itself.


class Compiler:
    """Routes over live links only, and keeps the layout with the least expected error.

    A program that has a layout of its own follows the rule in `as_given.py`.

    Attributes:
        writes_waits: Each wait of a qubit becomes a delay, since a simulator lets qubits decay only in those.
    """

    writes_waits = False

    def __init__(
        self, name: str, target: Target, errors: StatedErrors | None, provider: Provider = PLAIN
    ) -> None:
        self._name = name
        self.provider = provider
        self.target = target
        self.operation_names = frozenset(target.operation_names)
        self._errors = errors
        self._toolchain = Toolchain(name, target, provider)
        self._in_place = InPlace(self._toolchain)
        self._lacks_dt = isinstance(errors, TargetErrors) and bool(target.qubit_properties) and not target.dt
        self._out_of_service = out_of_service(target)
        self.has_mixed_links = self._toolchain.is_disguised
        self._pass_manager = functools.lru_cache(maxsize=256)(self._new_pass_manager)
        self.native = functools.lru_cache(maxsize=1024)(self._native)
        # Gives advice when this device cannot run an experiment. Whoever knows other devices replaces it.
        self.way_out: Callable[[Experiment, int, str], str] = lambda *_: "Check it without a backend."

    @property
    def target_for_transpile(self) -> Target:
        """The target, or where Qiskit's own `transpile` fails on its mixed links, one with CX on each."""
        return self._toolchain.target if self.has_mixed_links else self.target

    def compile(self, experiment: Experiment, level: int) -> Compiled:
        """Return `experiment` in the device's gates, on its qubits."""
        compiled = self._placed(experiment, level)
        if not self.writes_waits:
            return compiled
        circuit, own = self.scheduled(compiled, {}), compiled.own_measurements
        forecast = self._errors and self._errors.forecast(circuit, compiled.measured, self.native, own=own)
        note = f"{compiled.note} {self._stated.waits_left_out(circuit, self._name)}".strip()
        return replace(compiled, circuit=circuit, forecast=forecast or None, note=note)

    def _placed(self, experiment: Experiment, level: int) -> Compiled:
        if obstacle := self.obstacle(experiment):
            raise UsageError(f"{obstacle} {self.way_out(experiment, level, self._name)}")
        with _transpiling:
            if (laid_out := experiment.laid_out) is None:
                return self._best(experiment, level)
            if self._stays_in_place(experiment):
                return self._kept_in_place(experiment, level, runs_as_given(laid_out, self.target))
            note = recompiled_note(laid_out, self.target, self._name)
            return replace(self._best(experiment, level), note=note)

    def _stays_in_place(self, experiment: Experiment) -> bool:
        if (laid_out := experiment.laid_out) is None:
            return False
        fits = runs_as_given(laid_out, self.target) and self._missing_qubit(experiment) is None
        return fits or is_on_physical_qubits(laid_out)

    def _missing_qubit(self, experiment: Experiment) -> int | None:
        """Return a qubit of the program's layout that the device lacks, or that is out of service."""
        width = self.target.num_qubits or math.inf
        return next((q for q in experiment.wires if q >= width or q in self._out_of_service), None)

    def _kept_in_place(self, experiment: Experiment, level: int, is_as_given: bool) -> Compiled:
        places: Sequence[int] = experiment.wires
        if isinstance(self._errors, NoErrors) and not self._toolchain.has_links:
            places = range(len(places))  # Its qubits are all alike, and each idle one may double its memory.
        circuit = self._in_place.compile(experiment, places, level, translates=not is_as_given)
        if self.provider.takes_stretches:
            circuit = with_stretches(circuit)
        own = own_measurements(experiment) if is_as_given and places is experiment.wires else {}
        return replace(self._without_readout(circuit, experiment, own), is_as_given=is_as_given)

    def _best(self, experiment: Experiment, level: int) -> Compiled:
        """Return the best of a few compilations. More are tried only where noise makes it worth the time."""
        circuit = experiment.circuit.copy()
        if self.provider.takes_stretches:
            circuit = with_stretches(circuit)
        circuit.barrier()
        add_readout(circuit, experiment.measured)
        best = None
        for trials, manager in enumerate(self._pass_managers(experiment, level), 1):
            routed = self._toolchain.undisguised(self._toolchain.run(manager, circuit))
            if self._out_of_service and (broken := self._out_of_service & busy_wires(routed)):
                raise UsageError(
                    f"No layout was found that avoids qubit {min(broken)} of {self._name}, which is out of"
                    " service. Use fewer qubits, or another device."
                )
            compiled = self._without_readout(routed, experiment, {})
            if best is None or _share(compiled) > _share(best):
                best = compiled
            is_exact = trials == 1 and not was_routed(manager.property_set)
            if is_exact and not manager.property_set["is_poor"]:
                break
            if trials >= _trials_worth_making(best, experiment.circuit.num_qubits):
                break
        assert best is not None
        return best

    def measuring(self, request: Request, *, is_for_hardware: bool = False) -> QuantumCircuit:
        """Return the whole circuit of a request: with its bases, and measured into a last register."""
        compiled, circuit = request.compiled, request.compiled.circuit.copy()
        readouts = {}
        clbits = add_readout_register(circuit, len(compiled.measured))
        for wire, basis, clbit in zip(compiled.measured, request.bases, clbits, strict=True):
            qubits = [circuit.qubits[wire]]
            own = compiled.own_measurements.get(wire)
            measurement = CircuitInstruction(Measure() if own is None else own.operation, qubits, [clbit])
            readouts[wire] = [*(gate.replace(qubits=qubits) for gate in self.native(basis)), measurement]
        if is_for_hardware and self._keeps_timing(compiled):
            return with_stretches(with_own_timing(compiled, readouts, circuit))
        gates = [gate for readout in readouts.values() for gate in readout[:-1]]
        for instruction in [*gates, *(readout[-1] for readout in readouts.values())]:
            append(circuit, instruction)
        return circuit

    def scheduled(self, compiled: Compiled, couplings: Couplings) -> QuantumCircuit:
        """Return the circuit of `compiled` with its waits written out, in the timing of a real device."""
        circuit = compiled.circuit
        if self._keeps_timing(compiled):
            reads = {wire: [CircuitInstruction(READ, [circuit.qubits[wire]])] for wire in compiled.measured}
            circuit = with_own_timing(compiled, reads, circuit)
        return Schedule(circuit, self._stated.seconds, couplings).circuit

    def for_estimator(self, compiled: Compiled, *, is_for_hardware: bool) -> QuantumCircuit:
        """Return the circuit of a pub, which measures nothing at its end."""
        circuit = compiled.circuit
        if is_for_hardware and self._keeps_timing(compiled):
            circuit = with_stretches(with_own_timing(compiled, {}, circuit))
        return self.finished(circuit, 0)

    def _keeps_timing(self, compiled: Compiled) -> bool:
        """A provider with a scheduling stage of its own makes a new schedule anyway."""
        laid_out = compiled.experiment.laid_out if compiled.experiment else None
        if laid_out is None or not compiled.is_as_given or self.provider.scheduled_for is not None:
            return False
        return bool(laid_out.num_qubits <= compiled.circuit.num_qubits)

    def finished(self, circuit: QuantumCircuit, num_measured: int) -> QuantumCircuit:
        """Return what `measuring` gave, after the provider's own last stage."""
        with _transpiling:
            return self.provider.finished(circuit, num_measured)

    def _pass_managers(self, experiment: Experiment, level: int) -> Iterator[StagedPassManager]:
        if not self._toolchain.links:
            yield self._pass_manager(level, 0, 0)
        elif self._can_keep_layout(experiment):
            yield generate_preset_pass_manager(
                level,
                target=self._toolchain.target,
                initial_layout=list(experiment.wires),
                translation_method=self.provider.translation,
                seed_transpiler=0,
            )
        else:
            for trial in itertools.count():
                yield self._pass_manager(level, trial, experiment.circuit.num_qubits)

    def _new_pass_manager(self, level: int, trial: int, width: int) -> StagedPassManager:
        """Most trials route among the best links, and every fourth among all sound ones."""
        manager = StagedPassManager(stages=None, **self._toolchain.stages(level))
        if not self._toolchain.links:
            return manager
        target, costs = shunning(self._toolchain.target, self._out_of_service), self._costs
        if not 1 < width <= max(map(len, self._toolchain.islands)):
            stages = sabre_stages(target, costs, None, trial, is_first=not trial)
        elif trial % 8 == 2 and width >= _WIDE:
            stages = nearby_stages(target, costs, costs.sound_links(width), trial)
        else:
            links = costs.sound_links(width) if trial % 4 == 1 else costs.best_links(width, trial)
            stages = sabre_stages(target, costs, links, trial, is_first=not trial)
        manager.layout, manager.routing = stages
        return manager

    @functools.cached_property
    def _costs(self) -> Costs:
        return Costs(self._stated)

    @functools.cached_property
    def _stated(self) -> TargetErrors:
        return self._errors if isinstance(self._errors, TargetErrors) else TargetErrors(self.target)

    def _can_keep_layout(self, experiment: Experiment) -> bool:
        """Tell whether a program that is compiled again can at least start on its own qubits."""
        return (
            experiment.laid_out is not None
            and experiment.laid_out.num_qubits == self.target.num_qubits
            and self._missing_qubit(experiment) is None
            and self._toolchain.can_route(experiment.circuit, experiment.wires)
        )

    def _without_readout(
        self, circuit: QuantumCircuit, experiment: Experiment, measurements: Mapping[int, CircuitInstruction]
    ) -> Compiled:
        own = circuit.clbits[: experiment.circuit.num_clbits]
        body = QuantumCircuit(list(circuit.qubits), *circuit.qregs, list(own), *experiment.circuit.cregs)
        declare_like(body, circuit)
        place_of = {clbit: place for place, clbit in enumerate(circuit.clbits[len(own) :])}
        measured = [0] * len(place_of)
        finished: set[Qubit] = set()
        for instruction in circuit.data:
            if instruction.name == "measure" and instruction.clbits[0] in place_of:
                measured[place_of[instruction.clbits[0]]] = circuit.find_bit(instruction.qubits[0]).index
                finished.add(instruction.qubits[0])
            else:
                if finished and not finished.isdisjoint(instruction.qubits):
                    raise RuntimeError("The transpiler moved a qubit after measuring it. Please report this.")
                append(body, instruction)
        errors = self._errors
        return Compiled(
            circuit=body,
            measured=tuple(measured),
            keeps_clbits=experiment.keeps_clbits,
            experiment=experiment,
            num_two_qubit_gates=count_two_qubit_gates(body),
            forecast=errors.forecast(body, measured, self.native, own=measurements) if errors else None,
            own_measurements=measurements,
        )

    def _native(self, basis: Basis) -> Sequence[CircuitInstruction]:
        circuit = QuantumCircuit(1)
        if basis != Z_BASIS:
            circuit.u(basis[0] % (4 * math.pi), *basis[1:], 0)
        with _transpiling:
            return list(self._toolchain.run(self._lone_pass_manager, circuit).data)

    @functools.cached_property
    def _lone_pass_manager(self) -> PassManager:
        qubit = next(qubit for qubit in itertools.count() if qubit not in self._out_of_service)
        all_names = self._toolchain.target.operation_names
        names = [name for name in all_names if self.target.instruction_supported(name, (qubit,))]
        if ROTATIONS.isdisjoint(names) and not {"t", "tdg"}.isdisjoint(names):  # Clifford+T.
            return generate_preset_pass_manager(1, basis_gates=sorted(STANDARD_GATES.keys() & names))
        translate = BasisTranslator(SessionEquivalenceLibrary, names)
        if self.provider.translation:
            manager = StagedPassManager(stages=None, **self._toolchain.stages(1))
            translate = manager.translation.to_flow_controller()  # type: ignore[attr-defined]
        return PassManager([translate, Optimize1qGatesDecomposition(basis=names)])

    def obstacle(self, experiment: Experiment) -> str | None:
        """Return why this device cannot run `experiment`. Raise `LimitError` if no device can."""
        circuit = experiment.circuit
        if lack := self._lack_of_qubits(experiment):
            return lack
        if experiment.program and self._stays_in_place(experiment) and has_timed_box(experiment.program):
            return "A box with a duration does not say when its qubits wait. Write those waits as delays."
        if what := self.provider.ruled_out(experiment):
            return f"{self._name} cannot run {what}. Nothing was sent."
        for instruction, wires in walk(circuit):
            name = instruction.name
            if name in _DYNAMIC and name not in self.target.operation_names:
                return f"{self._name} cannot run {name!r}."
            if name == "delay" and instruction.operation.unit == "dt" and self._lacks_dt:
                return (
                    f"{self._name} does not state how long a dt is. Give the delays a unit such as 'us', or"
                    " use a Target that has dt."
                )
            if name == "unitary" and len(wires) > MAX_NOISY_MATRIX_QUBITS:
                raise LimitError(
                    f"A matrix on {len(wires)} qubits compiles to about {4 ** len(wires) // 2:,} CX; under"
                    f" noise the limit is {MAX_NOISY_MATRIX_QUBITS} qubits. Check it without a backend."
                )
        return None

    def _lack_of_qubits(self, experiment: Experiment) -> str | None:
        circuit, width = experiment.circuit, self.target.num_qubits
        if self._stays_in_place(experiment):
            if (qubit := self._missing_qubit(experiment)) is None:
                return None
            state = "is out of service on" if qubit < width else "does not exist on"
            return f"The physical qubit ${qubit} {state} {self._name}, and physical qubits are never moved."
        if width and circuit.num_qubits > (working := width - len(self._out_of_service)):
            has = f"{working} in service" if self._out_of_service else working
            return f"The circuit uses {circuit.num_qubits} qubits, and {self._name} has {has}."
        if self._toolchain.has_links and circuit.num_qubits > (
            room := max(map(len, self._toolchain.islands))
        ):
            needed = max(map(len, groups_of(range(circuit.num_qubits), links_of(circuit))))
            if needed > room:
                return (
                    f"The circuit links {needed} qubits, but the working links of {self._name} join at most "
                    f"{room}."
                )
        return None


def _trials_worth_making(best: Compiled, width: int) -> int:
    """A trial costs as much as some hundred shots, and the shots needed grow as the share falls."""
    share = _share(best)
    wanted = 6 if share > 0.02 else 32
    if not 1e-7 <= share <= 0.1:  # It is good enough, or hopeless.
        wanted = 1
    least = 3 if width >= _WIDE and len(best.circuit.data) < _GATES_IN_ALL_TRIALS * 5 else 1
    return max(least, min(wanted, _GATES_IN_ALL_TRIALS // (1 + len(best.circuit.data))))


def _share(compiled: Compiled) -> float:
    return compiled.forecast.error_free if compiled.forecast else 1.0
