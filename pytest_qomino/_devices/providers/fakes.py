"""The fake devices of qiskit-ibm-runtime, read from its calibration files.

To import that package takes longer than all the rest of a first check. The tests hold each target that is
read here equal to the package's own.
"""

import functools
import importlib.util
import json
from pathlib import Path
from typing import Any, NamedTuple

from qiskit.circuit import Instruction, Parameter, get_control_flow_name_mapping
from qiskit.providers import BackendV2
from qiskit.transpiler import InstructionProperties, QubitProperties, Target
from qiskit.utils import apply_prefix

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._core.errors import UsageError, shown, suggestion
from pytest_qomino._devices.providers import local
from pytest_qomino._devices.targets import live_links

Misreads = dict[int, tuple[float, float]]
_Table = dict[tuple[int, ...], InstructionProperties | None]
_NOT_GATES = ("measure", "reset", "delay")


class Calibration(NamedTuple):
    """A target, and for each qubit that states them the chances that 0 reads as 1, and 1 as 0.

    `zz` has the hertz of each link for which that was measured.
    """

    target: Target
    misreads: Misreads
    zz: dict[tuple[int, int], float]


@functools.cache
def fake_folders() -> dict[str, Path]:
    """Return the folder of each fake device, by name."""
    package = importlib.util.find_spec("qiskit_ibm_runtime")
    if package is None or package.origin is None:
        from isingcore.internal.packages import advice_for

        raise UsageError(f"The fake devices are missing. {advice_for('qiskit_ibm_runtime')}")
    files = sorted(Path(package.origin).parent.glob("fake_provider/backends/*/conf_*.json"))
    return {f"fake_{file.parent.name}": file.parent for file in files}


def refuse_unknown_fake(name: str) -> None:
    """Raise `UsageError` unless a fake device is called `name`."""
    if not name.startswith("fake") and (meant := suggestion(name, ["ideal"])):  # It needs no package.
        raise UsageError(f"backend={shown(name)} is not a known device.{meant}")
    if name not in (names := fake_folders()):
        squeezed = "fake_" + name.removeprefix("fake").removeprefix("ibm").strip("_- ").removesuffix("v2")
        real = " For a real device pass its BackendV2 or a SamplerV2." if name.startswith("ibm") else ""
        raise UsageError(
            f"backend={shown(name)} is not a known device.{suggestion(squeezed, names)}{real} The names are"
            f" 'ideal' and: {', '.join(names)}."
        )


@functools.cache
def calibration_of(name: str) -> Calibration:
    """Return the calibration of the fake device called `name`."""
    refuse_unknown_fake(name)
    configuration, properties = (
        json.loads(min(fake_folders()[name].glob(f"{kind}_*.json")).read_bytes())  # Not the later "_alt".
        for kind in ("conf", "props")
    )
    qubits = [_values(entries) for entries in properties["qubits"]]
    target = Target(
        num_qubits=configuration["n_qubits"],
        dt=configuration["dt"] * 1e-9 if "dt" in configuration else None,
        qubit_properties=[QubitProperties(q.get("T1"), q.get("T2"), q.get("frequency")) for q in qubits],
        **configuration.get("timing_constraints", {}),
    )
    tables = _tables(configuration, properties["gates"], qubits)
    for gate, operation in _operations(configuration).items():
        table = None if isinstance(operation, type) else tables.get(gate)
        target.add_instruction(operation, table, name=gate)
    return Calibration(target, _misreads(qubits), _zz(properties, target))


def is_stock_fake(backend: BackendV2) -> bool:
    """Tell whether `backend` is one of those devices, with no noise model of the user's put in."""
    if not (local.is_a(backend, local.FAKE) and local.is_local_backend(backend)):
        return False
    model = getattr(backend.options, "noise_model", None)
    return model is None or (backend.sim is not None and backend.sim.options.noise_model is model)  # type: ignore[attr-defined]


def calibration_in(backend: BackendV2) -> Calibration:
    """Return the calibration of a fake backend that the user has made."""
    stated = backend.properties()  # type: ignore[attr-defined]
    properties = stated.to_dict() if stated else {"qubits": []}
    misreads = _misreads([_values(entries) for entries in properties["qubits"]])
    return Calibration(backend.target, misreads, _zz(properties, backend.target))


def _zz(properties: dict[str, Any], target: Target) -> dict[tuple[int, int], float]:
    """IBM writes a link's two qubits with nothing between them, as in zz_1011."""
    stated = _values([entry for entry in properties.get("general", ()) if entry["name"].startswith("zz_")])
    links = {link for table in live_links(target, keeps_dead=True).values() for link in table}
    both_ways = links | {(second, first) for first, second in links}
    return {(a, b): stated[f"zz_{a}{b}"] for a, b in both_ways if f"zz_{a}{b}" in stated}


def _misreads(qubits: list[dict[str, float]]) -> Misreads:
    up, down = "prob_meas1_prep0", "prob_meas0_prep1"
    return {qubit: (own[up], own[down]) for qubit, own in enumerate(qubits) if up in own and down in own}


def _values(entries: list[dict[str, Any]]) -> dict[str, float]:
    return {entry["name"]: apply_prefix(entry["value"], entry["unit"]) for entry in entries}


def _operations(configuration: dict[str, Any]) -> dict[str, Instruction | type]:
    known = STANDARD | get_control_flow_name_mapping()
    others = {*_NOT_GATES, *get_control_flow_name_mapping()}
    names = others.intersection(configuration.get("supported_instructions", _NOT_GATES))
    operations = {
        name: known[name] for name in sorted(names.union(configuration["basis_gates"])) if name in known
    }
    for own in configuration.get("instruction_signatures", ()):
        parameters = list(map(Parameter, own["parameters"]))
        operations[own["name"]] = Instruction(own["name"], own["num_qubits"], own["num_clbits"], parameters)
    return operations


def _tables(
    configuration: dict[str, Any], gates: list[dict[str, Any]], qubits: list[dict[str, float]]
) -> dict[str, _Table]:
    """Return where each instruction works, with its error and duration there."""
    working = {qubit for qubit, own in enumerate(qubits) if own.get("operational", 1)}
    tables: dict[str, _Table] = {
        gate["name"]: dict.fromkeys(map(tuple, gate["coupling_map"]))
        for gate in configuration["gates"]
        if gate.get("coupling_map")
    }
    for gate in gates:
        own, on = _values(gate["parameters"]), tuple(gate["qubits"])
        table = tables.setdefault(gate["gate"], {})
        table[on] = InstructionProperties(own.get("gate_length"), own.get("gate_error"))
        if not (working.issuperset(on) and own.get("operational", 1)):
            del table[on]
    tables["measure"] = {
        (q,): InstructionProperties(qubits[q].get("readout_length"), qubits[q].get("readout_error"))
        for q in sorted(working)
    }
    for name in _NOT_GATES:
        tables.setdefault(name, {(qubit,): None for qubit in sorted(working)})
    return tables
