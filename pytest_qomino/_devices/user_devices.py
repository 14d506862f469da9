"""The user's own backends and samplers: simulators that take one circuit at a time, and queues."""

import math
import threading
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from pytest_qomino._circuits.operations import with_device_names
from pytest_qomino._circuits.program import has_store
from pytest_qomino._circuits.wiring import busy_wires, gates_only, on_wires
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._devices.compiling.compiler import Compiler
from pytest_qomino._devices.device import Device, Progress, derived_seed, unheard
from pytest_qomino._devices.experiment import Compiled, Counts, Request, counts_of, flipped
from pytest_qomino._devices.noise.stated_errors import StatedErrors
from pytest_qomino._devices.providers import jobs, local, sampler_options, samplers
from pytest_qomino._devices.providers.rules import provider_of
from pytest_qomino._devices.providers.sampler_options import backend_of
from pytest_qomino._devices.sampling.bitwise import bitwise

_simulating = threading.RLock()  # The simulators of Qiskit keep a run's options and state on themselves.
_ENOUGH_TO_SEE_A_ONE = 32


class LocalDevice(Device):
    """A `BackendV2` or a `SamplerV2` that simulates on this machine. Each circuit gets a seed of its own."""

    def __init__(
        self, name: str, target: Target, errors: StatedErrors | None, source: BackendV2 | BaseSamplerV2
    ) -> None:
        backend = backend_of(source)
        super().__init__(name, target, errors, provider_of(backend, is_hardware=False))
        self._source = source
        self._is_seedable = not local.is_a(backend, local.BRAKET_LOCAL + local.IQM_LOCAL)

    def run(self, requests: Sequence[Request], seed: int, progress: Progress = unheard) -> list[Counts]:
        local.require_noise(backend_of(self._source))
        counts = []
        for index, request in enumerate(requests):
            counts.append(self._counts(request, derived_seed(seed, index)))
            progress(request.shots)
        return counts

    def notes(self, compiled: Compiled) -> list[str]:
        return [] if self._is_seedable else [f"{self.name} takes no seed, so its shots differ in each run."]

    def _counts(self, request: Request, seed: int) -> Counts:
        circuit, places = _to_send(self.compiler, request, is_hardware=False)
        most = self.compiler.provider.max_shots or request.shots
        circuit, parts = bitwise(circuit), []
        for done in range(0, request.shots, most):
            own_seed = derived_seed(seed, done) if done else seed
            parts.append(self._table(circuit, min(most, request.shots - done), own_seed))
        return counts_of(_outcomes(np.vstack(parts), places, request))

    def _table(self, circuit: QuantumCircuit, shots: int, seed: int) -> np.ndarray:
        source = self._source
        with _simulating:
            if isinstance(source, BackendV2):
                (table,) = samplers.backend_job(
                    source, [circuit], shots, seed, is_local=True, seed_simulator=seed % 2**31
                )
            else:
                with sampler_options.reseeded(source, seed):
                    (table,) = samplers.sampler_job(source, self.name, [circuit], shots, is_local=True)
        return _enough(table, shots, self.name)[:shots]


class QueuedDevice(Device):
    """A real device, or the runtime's local mode, in which users rehearse for one."""

    has_queue = True

    def __init__(
        self,
        name: str,
        target: Target,
        errors: StatedErrors | None,
        source: BackendV2 | BaseSamplerV2,
        *,
        is_hardware: bool,
    ) -> None:
        self._backend = backend = backend_of(source)
        super().__init__(name, target, errors, provider_of(backend, is_hardware=is_hardware))
        self.is_hardware, self._target = is_hardware, target
        self._options: dict[str, Any] = {}
        if local.runs_as(source, BackendSamplerV2):  # It reads a backend without per-shot memory as zeros.
            sampler = cast(BackendSamplerV2, source)
            source, self._options = sampler.backend, sampler.options.run_options or {}
        self._source = source

    def submit(
        self,
        requests: Sequence[Request],
        seed: int,
        allowance: HardwareAllowance | None,
        progress: Progress = unheard,
    ) -> list[Counts]:
        return [counts_of(table) for table in self.submit_in_order(requests, seed, allowance, progress)]

    def submit_in_order(
        self,
        requests: Sequence[Request],
        seed: int,
        allowance: HardwareAllowance | None,
        progress: Progress = unheard,
    ) -> list[np.ndarray]:
        """Return a table of shots by bit for each request. A sampler's are in the order that it gave."""
        is_seeded = self._is_seeded()
        packed = self.jobs_for(requests, allowance.max_shots - allowance.used if allowance else math.inf)
        ready = [_to_send(self.compiler, request, is_hardware=self.is_hardware) for request in requests]
        circuits = [circuit for circuit, _ in ready]
        if self.is_hardware:
            circuits = [with_device_names(circuit, self._target) for circuit in circuits]
        else:
            circuits = [bitwise(circuit) for circuit in circuits]
        if allowance is not None:
            allowance.spend(jobs.executions(packed), self.name)
        parts: list[list[np.ndarray]] = [[] for _ in requests]
        for number, job in enumerate(packed):
            batch = [circuits[index].copy(f"qomino-{place}") for place, index in enumerate(job.indices)]
            tables = self._job(batch, job.shots, derived_seed(seed, number), is_seeded)
            if allowance is not None:
                allowance.spend_surplus(sum(map(len, tables)) - jobs.executions([job]), self.name)
            for index, table in zip(job.indices, tables, strict=True):
                parts[index].append(_enough(table, job.shots, self.name))
        tables = [np.vstack(own)[: request.shots] for own, request in zip(parts, requests, strict=True)]
        self._refuse_blank(tables, requests)
        progress(sum(map(len, tables)))
        return [
            _outcomes(table, places, request)
            for table, (_, places), request in zip(tables, ready, requests, strict=True)
        ]

    def jobs_for(self, requests: Sequence[Request], room: float = math.inf) -> list[jobs.Job]:
        twirling = sampler_options.twirling_of(self._source)
        cannot_slice = self.is_hardware or twirling != sampler_options.NO_TWIRLING
        goes_singly = (self._is_seeded() and cannot_slice) or self._may_mix_methods(requests)
        most = 1 if goes_singly else getattr(self._backend, "max_circuits", None)
        return jobs.pack(
            [one.shots for one in requests], twirling, room, most, self.compiler.provider.max_shots
        )

    def _may_mix_methods(self, requests: Sequence[Request]) -> bool:
        """In one job, Aer 0.18 gives a density matrix the wrong noise if a statevector came before it.

        It chooses between them by a circuit's width, and by what the circuit holds other than gates.
        """
        if self.is_hardware or local.is_a(self._source, local.RUNTIME_CLIENT_SIDE):  # That runs each alone.
            return False
        kinds: set[object] = set()
        for compiled in {request.compiled for request in requests}:
            is_static = gates_only(compiled.circuit) is not None
            kinds.add(len(busy_wires(compiled.circuit).union(compiled.measured)) if is_static else compiled)
        return len(kinds) > 1

    def _is_seeded(self) -> bool:
        """A real IBM device ignores a seed; anything else that has one is a simulator that would repeat."""
        if isinstance(self._source, BackendV2) or local.is_a(self._backend, local.IBM_BACKEND):
            return False
        return sampler_options.is_seeded(self._source)

    def _job(
        self, circuits: list[QuantumCircuit], shots: int, seed: int, is_seeded: bool
    ) -> list[np.ndarray]:
        source, is_local = self._source, not self.is_hardware
        if isinstance(source, BackendV2):
            has_seed = getattr(source.options, "seed_simulator", None) is not None
            options = self._options | ({"seed_simulator": seed % 2**31} if has_seed else {})
            return samplers.backend_job(source, circuits, shots, seed, is_local=False, **options)
        if not is_seeded:
            return samplers.sampler_job(source, self.name, circuits, shots, is_local=is_local)
        # A seeded simulator gives all circuits of a job the same random numbers, so each takes a slice.
        with sampler_options.reseeded(source, seed):
            in_all = shots * len(circuits)
            tables = samplers.sampler_job(source, self.name, circuits, in_all, is_local=is_local)
        if len(circuits) == 1:
            return tables
        return [table[place * shots : (place + 1) * shots] for place, table in enumerate(tables)]

    def _refuse_blank(self, tables: list[np.ndarray], requests: Sequence[Request]) -> None:
        """A qubit cannot always read 0 both along an axis and against it, but a lost result does."""
        blank = {
            (id(request.compiled), place, basis)
            for request in requests
            if request.shots >= _ENOUGH_TO_SEE_A_ONE
            for place, basis in enumerate(request.bases)
        }
        is_opposed = any((compiled, place, flipped(basis)) in blank for compiled, place, basis in blank)
        if is_opposed and not any(table.any() for table in tables):
            raise UsageError(
                f"{self.name} returned nothing but zeros, even where an X came just before the measurement. "
                "A BackendSamplerV2 does so if its backend reports no single shots. Pass the backend itself."
            )


def _enough(table: np.ndarray, shots: int, name: str) -> np.ndarray:
    if len(table) < shots:
        raise UsageError(f"{name} returned {len(table)} shots of {shots}. Check its options.")
    return table


def _to_send(compiler: Compiler, request: Request, *, is_hardware: bool) -> tuple[QuantumCircuit, list[int]]:
    """Return the circuit of a request, and the index that each of its clbits had before.

    Registers that nothing uses are left out. Braket and IQM leave them out of results, which shifts the rest.
    """
    whole = compiler.measuring(request, is_for_hardware=is_hardware)
    used = set(whole.clbits) if has_store(whole) else {clbit for one in whole.data for clbit in one.clbits}
    registers = [register for register in whole.cregs if not used.isdisjoint(register)]
    used.update(*registers)
    places = [place for place, clbit in enumerate(whole.clbits) if clbit in used]
    circuit = whole
    if len(places) < whole.num_clbits or len(registers) < len(whole.cregs):
        circuit = on_wires(whole, range(whole.num_qubits), [whole.clbits[place] for place in places])
    return compiler.finished(circuit, len(request.compiled.measured)), places


def _outcomes(table: np.ndarray, places: list[int], request: Request) -> np.ndarray:
    compiled, own = request.compiled, request.compiled.circuit.num_clbits
    whole = np.zeros((request.shots, own + len(compiled.measured)), dtype=bool)
    whole[:, places] = table[: request.shots, : len(places)]
    return whole[:, [*range(own, whole.shape[1]), *range(compiled.num_kept_clbits)]]
