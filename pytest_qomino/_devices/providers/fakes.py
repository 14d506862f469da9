"""The fake devices of qiskit-ibm-runtime, read from its calibration files.

To import that package takes longer than all the rest of a first check. The tests hold each target that is
read here equal to the package's own.
"""

import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

from qiskit.circuit import Instruction, Parameter, get_control_flow_name_mapping
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._core.errors import UsageError, shown, suggestion
from pytest_qomino._devices.noise.properties import (
    NOT_GATES,
    Calibration,
    calibrated,
    figures_of,
    qubit_properties,
    tables_of,
)
from pytest_qomino._devices.providers import local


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
            f" 'ideal' and: {', '.join(names)}. For your own calibration, give the path of its JSON file."
        )


@functools.cache
def calibration_of(name: str) -> Calibration:
    """Return the calibration of the fake device called `name`."""
    refuse_unknown_fake(name)
    configuration, properties = (
        json.loads(min(fake_folders()[name].glob(f"{kind}_*.json")).read_bytes())  # Not the later "_alt".
        for kind in ("conf", "props")
    )
    qubits = [figures_of(entries) for entries in properties["qubits"]]
    target = Target(
        num_qubits=configuration["n_qubits"],
        dt=configuration["dt"] * 1e-9 if "dt" in configuration else None,
        qubit_properties=qubit_properties(qubits),
        **configuration.get("timing_constraints", {}),
    )
    places = {
        gate["name"]: gate["coupling_map"] for gate in configuration["gates"] if gate.get("coupling_map")
    }
    tables = tables_of(qubits, properties["gates"], places)
    for gate, operation in _operations(configuration).items():
        table = None if isinstance(operation, type) else tables.get(gate)
        target.add_instruction(operation, table, name=gate)
    return calibrated(target, properties)


def is_stock_fake(backend: BackendV2) -> bool:
    """Tell whether `backend` is one of those devices, with no noise model of the user's put in."""
    if not (local.is_a(backend, local.FAKE) and local.is_local_backend(backend)):
        return False
    model = getattr(backend.options, "noise_model", None)
    return model is None or (backend.sim is not None and backend.sim.options.noise_model is model)  # type: ignore[attr-defined]


def calibration_in(backend: BackendV2) -> Calibration:
    """Return the calibration of a fake backend that the user has made."""
    properties = backend.properties()  # type: ignore[attr-defined]
    return calibrated(backend.target, properties.to_dict() if properties else {})


def _operations(configuration: dict[str, Any]) -> dict[str, Instruction | type]:
    known = STANDARD | get_control_flow_name_mapping()
    others = {*NOT_GATES, *get_control_flow_name_mapping()}
    names = others.intersection(configuration.get("supported_instructions", NOT_GATES))
    operations = {
        name: known[name] for name in sorted(names.union(configuration["basis_gates"])) if name in known
    }
    for own in configuration.get("instruction_signatures", ()):
        parameters = list(map(Parameter, own["parameters"]))
        operations[own["name"]] = Instruction(own["name"], own["num_qubits"], own["num_clbits"], parameters)
    return operations
