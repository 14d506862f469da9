"""What the provider of a user's backend asks of circuits and jobs, beyond what its target says."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from qiskit import QuantumCircuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import AnalysisPass, PassManager, generate_preset_pass_manager
from qiskit.transpiler.passes import RemoveBarriers

from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.wiring import busy_wires, on_wires
from pytest_qomino._core.errors import UsageError, is_whole
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._devices.failures import refusing
from pytest_qomino._devices.providers import ibm_limits, local


@dataclass(frozen=True, kw_only=True)
class Provider:
    """The rules of one backend. The defaults are those of Qiskit's own simulators.

    Attributes:
        translation: The name of its own plugin for that stage of the transpiler.
        scheduled_for: The backend, if it has its own plugin for that stage. AQT folds angles there, and IQM
            moves states through its resonator.
        max_shots: The most that one circuit of a job may have.
        ruled_out: Returns what the provider documents that it cannot run.
    """

    translation: str | None = None
    scheduled_for: BackendV2 | None = None
    max_shots: int | None = None
    takes_barriers: bool = True
    takes_stretches: bool = False
    ruled_out: Callable[[Experiment], str | None] = lambda _: None

    def finished(self, circuit: QuantumCircuit, num_measured: int) -> QuantumCircuit:
        """Return a whole compiled circuit, which ends in `num_measured` measurements, as it is to be sent."""
        if self.scheduled_for is not None:
            circuit = self._scheduled(circuit, num_measured)
        return circuit if self.takes_barriers else RemoveBarriers()(circuit)

    def _scheduled(self, circuit: QuantumCircuit, num_measured: int) -> QuantumCircuit:
        assert self.scheduled_for is not None
        name, circuit = self.scheduled_for.name, on_wires(circuit, range(circuit.num_qubits))
        fenced, end = circuit.copy_empty_like(), len(circuit.data) - num_measured
        for index, instruction in enumerate(circuit.data):
            if index == end:  # Or a pass may put a gate after another qubit's measurement, which AQT refuses.
                fenced.barrier(sorted(busy_wires(circuit)))
            append(fenced, instruction)
        with refusing(f"The transpiler stage of {name} refuses the circuit", "Use a device that can run it."):
            scheduled = self._scheduling.run(fenced)
        if (scheduled.num_clbits, _measured_into(scheduled)) != (circuit.num_clbits, _measured_into(circuit)):
            raise UsageError(
                f"The transpiler stage of {name} drops or moves a measurement, so its bits would be misread. "
                "Measure each qubit only at the end, or use a device that measures in mid-circuit."
            )
        return scheduled

    @functools.cached_property
    def _scheduling(self) -> PassManager:
        stage = generate_preset_pass_manager(1, backend=self.scheduled_for, seed_transpiler=0).scheduling
        return stage + _ForgetFinalLayout()  # type: ignore[no-untyped-call]


class _ForgetFinalLayout(AnalysisPass):
    """IQM's stage adds its resonators to the final layout, which Qiskit refuses without an initial one."""

    def run(self, dag: DAGCircuit) -> None:
        self.property_set["final_layout"] = None


PLAIN = Provider()


def provider_of(backend: BackendV2 | None, *, is_hardware: bool) -> Provider:
    """Return the rules of a `BackendV2`."""
    if backend is None or local.is_a(backend, local.AER + local.FAKE):  # Their target is of our own making.
        return PLAIN
    if local.is_a(backend, local.IONQ) and getattr(backend.options, "sampler_seed", None) is not None:
        raise UsageError(
            f"{backend.name} has a sampler_seed, so each circuit would repeat the same random numbers. "
            "Call its set_options(sampler_seed=None)."
        )
    names, max_shots = backend.target.operation_names, getattr(backend, "MAX_SHOTS", None)  # AQT's.
    return Provider(
        translation=_plugin(backend, "translation"),
        scheduled_for=backend if _plugin(backend, "scheduling") else None,
        max_shots=max_shots if is_whole(max_shots, least=1) else None,
        takes_barriers="barrier" in names or not local.is_a(backend, local.BRAKET),  # It warns of each.
        takes_stretches=is_hardware and "delay" in names,
        ruled_out=ibm_limits.ruled_out if local.is_a(backend, local.IBM_BACKEND) else PLAIN.ruled_out,
    )


def _plugin(backend: BackendV2, stage: str) -> str | None:
    ask = getattr(backend, f"get_{stage}_stage_plugin", None)
    name = ask() if ask else None
    return None if name == "default" else name


def _measured_into(circuit: QuantumCircuit) -> list[int]:
    return sorted(circuit.find_bit(one.clbits[0]).index for one in circuit.data if one.name == "measure")
