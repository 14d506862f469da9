"""A calibration that the user gives: a `Target`, or IBM's properties as an object, a dictionary or a file."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qiskit.circuit import Instruction, get_control_flow_name_mapping
from qiskit.transpiler import Target

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.operations import IBM_VARIANT
from pytest_qomino._core.errors import LimitError, UsageError, is_whole, shown
from pytest_qomino._core.limits import MAX_CALIBRATION_BYTES, MAX_QUBITS
from pytest_qomino._devices.noise.properties import (
    Calibration,
    Figures,
    calibrated,
    figures_of,
    qubit_properties,
    tables_of,
)

_HOW_TO_SAVE = "Save one with json.dump(backend.properties().to_dict(), file, default=str)."
_TIMES = ("T1", "T2", "gate_length", "readout_length")
_CHANCES = ("gate_error", "readout_error", "prob_meas0_prep1", "prob_meas1_prep0")
_TIME_UNITS = ("s", "ms", "us", "µs", "ns", "ps")
_FREQUENCY_UNITS = ("Hz", "kHz", "MHz", "GHz")
_FRACTIONAL = {
    "rx": {"sx"},
    "rzz": {"cz", "cx", "ecr"},
}  # IBM offers each only if asked, beside one of these.


def text_of_file(path: str | os.PathLike[str]) -> bytes:
    """Read the file each time, so that a change to it shows, and test selection sees who depends on it."""
    try:
        with Path(path).expanduser().open("rb") as file:
            text = file.read(MAX_CALIBRATION_BYTES + 1)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(
            f"backend={os.fspath(path)!r} is taken for a calibration's file, which cannot be read: {cause}."
            f" {_HOW_TO_SAVE}"
        ) from None
    if len(text) > MAX_CALIBRATION_BYTES:
        raise LimitError(f"{path} is over the limit of {MAX_CALIBRATION_BYTES:,} bytes. {_HOW_TO_SAVE}")
    return text


def text_of_properties(properties: Mapping[str, Any]) -> bytes:
    """Return what the file of these properties would hold."""
    try:
        return json.dumps(dict(properties), default=lambda one: getattr(one, "item", one.__str__)()).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"backend={shown(properties)} is no calibration: {error}. {_HOW_TO_SAVE}") from None


def from_json(text: bytes, name: str) -> Calibration:
    """Return the calibration in IBM's JSON. `name` is for messages."""
    try:
        properties = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not JSON: {error}. {_HOW_TO_SAVE}") from None
    try:
        properties = _checked(properties)
        return calibrated(_target_of(properties), properties)
    except _Unusable as error:
        raise UsageError(f"{name} cannot serve as a device: {error}") from None


def from_target(target: Target, name: str) -> Calibration:
    """Return the calibration in a target. As in Aer, what it leaves out has no noise."""
    try:
        _check_target(target)
    except _Unusable as error:
        raise UsageError(f"{name} cannot serve as a device: {error}") from None
    return Calibration(target, {}, {})


class _Unusable(Exception):
    """The cause, and the way out."""


def _checked(properties: Any) -> dict[str, Any]:
    """Return the part of `properties` that we use, once it is known to be sound."""
    if isinstance(properties, dict) and "n_qubits" in properties and "qubits" not in properties:
        raise _Unusable(f"it is a backend's configuration, which states no errors. {_HOW_TO_SAVE}")
    qubits, gates = (_list_in(properties, key, "it") for key in ("qubits", "gates"))
    if not 0 < len(qubits) <= MAX_QUBITS or not gates:
        raise _Unusable(
            f"it has {len(qubits):,} qubits and {len(gates):,} gates, and needs 1 to {MAX_QUBITS:,} qubits"
            f" and a gate. {_HOW_TO_SAVE}"
        )
    general = [] if properties.get("general") is None else _list_in(properties, "general", "it")
    return {
        "qubits": [_checked_entries(own, f"qubit {qubit}") for qubit, own in enumerate(qubits)],
        "gates": [_checked_gate(gate, len(qubits)) for gate in gates],
        "general": _checked_entries(general, "'general'"),
    }


def _list_in(holder: object, key: str, what: str) -> list[Any]:
    if not isinstance(holder, dict) or not isinstance(found := holder.get(key), list):
        raise _Unusable(f"{what} has no list {key!r}, as IBM's properties do. {_HOW_TO_SAVE}")
    return found


def _checked_gate(gate: Any, num_qubits: int) -> dict[str, Any]:
    on, name = _list_in(gate, "qubits", f"the gate {shown(gate)}"), gate.get("gate")
    place = f"the gate {shown(name)} on {shown(on)}"
    if not isinstance(name, str) or not (name in STANDARD or IBM_VARIANT.fullmatch(name)):
        raise _Unusable(f"{place} is none of Qiskit's standard gates. Take it out, or give a Target.")
    width = STANDARD[name].num_qubits if name in STANDARD else 1
    if not all(is_whole(qubit, least=0) and qubit < num_qubits for qubit in on) or not (
        len(set(on)) == len(on) == width
    ):
        raise _Unusable(f"{place} needs {width} of the qubits 0 to {num_qubits - 1}. Mend that entry.")
    entries = _checked_entries(_list_in(gate, "parameters", place), place)
    return {"gate": name, "qubits": on, "parameters": entries}


def _checked_entries(entries: object, place: str) -> list[dict[str, Any]]:
    """Return the entries that we use. One whose value is null counts as left out."""
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get("name"), str) and "value" in entry
        for entry in entries
    ):
        raise _Unusable(f"the figures of {place} are no list of names with values. {_HOW_TO_SAVE}")
    checked = []
    for entry in entries:
        name, value, unit = entry["name"], entry["value"], entry.get("unit") or ""
        if value is None or not (units := _units_of(name)):
            continue
        unit = str(unit).strip().replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")
        if unit not in units:
            wanted = "no unit" if units == ("",) else f"one of {', '.join(units)}"
            raise _Unusable(f"{name} of {place} has the unit {shown(unit)}. Give it {wanted}.")
        _check_number(name, value, place)
        checked.append({"name": name, "value": value, "unit": unit})
    return checked


def _units_of(name: str) -> tuple[str, ...]:
    if name in _TIMES:
        return _TIME_UNITS
    if name in _CHANCES or name == "operational":
        return ("",)
    return _FREQUENCY_UNITS if name.startswith("zz_") else ()


def _check_number(name: str, value: Any, place: str) -> None:
    is_number = isinstance(value, (int, float)) and abs(value) < 1e300
    if name in _TIMES:
        wanted, fits = "a finite number from 0", is_number and value >= 0
    elif name in _CHANCES:
        wanted, fits = "a number from 0 to 1, not a percentage", is_number and 0 <= value <= 1
    else:
        wanted, fits = "a finite number", is_number
    if not fits:
        raise _Unusable(f"{name} of {place} is {shown(value)}. Give {wanted}.")


def _target_of(properties: Mapping[str, Any]) -> Target:
    """The properties do not say what control flow a device takes, so this one takes all."""
    qubits = [figures_of(entries) for entries in properties["qubits"]]
    gates = _in_use(properties["gates"])
    _retire_unmeasured(qubits, gates)
    target = Target(num_qubits=len(qubits), qubit_properties=qubit_properties(qubits))
    for name, table in sorted(tables_of(qubits, gates, {}).items()):
        operation = STANDARD.get(name) or Instruction(name, 1, int(name.startswith("measure")), [])
        target.add_instruction(operation, table, name=name)
    for name, kind in sorted(get_control_flow_name_mapping().items()):
        target.add_instruction(kind, name=name)
    _check_target(target)
    return target


def _in_use(gates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    names = {gate["gate"] for gate in gates}
    return [gate for gate in gates if names.isdisjoint(_FRACTIONAL.get(gate["gate"], ()))]


def _retire_unmeasured(qubits: list[Figures], gates: list[dict[str, Any]]) -> None:
    """What has no error stated would look perfect, and every layout would choose it."""
    for gate in gates:
        own, name = figures_of(gate["parameters"]), gate["gate"]
        is_pulse = (
            name in STANDARD and name not in ("measure", "reset", "delay") and own.get("gate_length") != 0
        )
        if is_pulse and "gate_error" not in own:
            if len(gate["qubits"]) == 1:
                qubits[gate["qubits"][0]]["operational"] = 0
            gate["parameters"].append({"name": "operational", "value": 0, "unit": ""})
    for own in qubits:
        if "readout_error" not in own or own.get("T1") == 0 or own.get("T2") == 0:
            own["operational"] = 0


def _check_target(target: Target) -> None:
    if not target.num_qubits or target.num_qubits > MAX_QUBITS:
        raise _Unusable(f"it has {target.num_qubits} qubits. Give it 1 to {MAX_QUBITS:,}.")
    if "measure" not in target or not target["measure"]:
        raise _Unusable(
            "no qubit can be measured. Each needs a measure with its readout_error, and errors for its gates."
        )
    for name, table in target.items():
        for qubits, stated in table.items():
            if stated is None:
                continue
            if qubits is None and (stated.error or stated.duration):
                raise _Unusable(f"it states figures for {name!r} on no particular qubits. List its qubits.")
            place = f"{name!r} on {list(qubits or ())}"
            _check_number("gate_error", stated.error or 0, place)
            if not 0 <= (stated.duration or 0) < 1:
                raise _Unusable(f"{place} lasts {stated.duration:g} s. Give durations in seconds, from 0.")
    if target.qubit_properties and len(target.qubit_properties) != target.num_qubits:
        raise _Unusable(
            f"its qubit_properties are not those of {target.num_qubits} qubits. Give one for each."
        )
    for qubit, own in enumerate(target.qubit_properties or ()):
        for name, seconds in (("T1", own and own.t1), ("T2", own and own.t2)):
            if seconds is not None and seconds != math.inf:
                _check_number(name, seconds, f"qubit {qubit}")
