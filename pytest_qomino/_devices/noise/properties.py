"""IBM's `BackendProperties`, as a dictionary: the figures of each qubit and gate, with their units."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from qiskit.transpiler import InstructionProperties, QubitProperties, Target
from qiskit.utils import apply_prefix

from pytest_qomino._devices.targets import Link, live_links

NOT_GATES = ("measure", "reset", "delay")

Misreads = dict[int, tuple[float, float]]
Table = dict[tuple[int, ...], InstructionProperties | None]
Figures = dict[str, float]
"""By name, in seconds and hertz."""


class Calibration(NamedTuple):
    """What is known of a device's errors.

    Attributes:
        misreads: For each qubit that states them, the chances that 0 reads as 1, and 1 as 0.
        zz: The hertz of each link for which that was measured.
    """

    target: Target
    misreads: Misreads
    zz: dict[Link, float]


def figures_of(entries: Iterable[Mapping[str, Any]]) -> Figures:
    """Return the figures in a list of them."""
    return {entry["name"]: apply_prefix(entry["value"], entry["unit"]) for entry in entries}


def qubit_properties(qubits: list[Figures]) -> list[QubitProperties]:
    """Return these figures as a target holds them."""
    return [QubitProperties(own.get("T1"), own.get("T2"), own.get("frequency")) for own in qubits]


def tables_of(
    qubits: list[Figures], gates: Iterable[Mapping[str, Any]], places: Mapping[str, Iterable[Iterable[int]]]
) -> dict[str, Table]:
    """Return where each instruction works, with its error and duration there. `places` may list more."""
    working = {qubit for qubit, own in enumerate(qubits) if own.get("operational", 1)}
    tables: dict[str, Table] = {name: dict.fromkeys(map(tuple, own)) for name, own in places.items()}
    for gate in gates:
        own, on = figures_of(gate["parameters"]), tuple(gate["qubits"])
        table = tables.setdefault(gate["gate"], {})
        table[on] = InstructionProperties(own.get("gate_length"), own.get("gate_error"))
        if not (working.issuperset(on) and own.get("operational", 1)):
            del table[on]
    tables["measure"] = {
        (q,): InstructionProperties(qubits[q].get("readout_length"), qubits[q].get("readout_error"))
        for q in sorted(working)
    }
    for name in NOT_GATES:
        tables.setdefault(name, {(qubit,): None for qubit in sorted(working)})
    return tables


def calibrated(target: Target, properties: Mapping[str, Any]) -> Calibration:
    """Return `target` with those of the `properties` that it has no place for."""
    up, down = "prob_meas1_prep0", "prob_meas0_prep1"
    qubits = enumerate(map(figures_of, properties.get("qubits", ())))
    misreads = {qubit: (own[up], own[down]) for qubit, own in qubits if up in own and down in own}
    # IBM writes a link's two qubits with nothing between them, as in zz_1011.
    zz = figures_of(entry for entry in properties.get("general", ()) if entry["name"].startswith("zz_"))
    links = {link for table in live_links(target, keeps_dead=True).values() for link in table}
    links |= {(second, first) for first, second in links}
    return Calibration(target, misreads, {(a, b): zz[f"zz_{a}{b}"] for a, b in links if f"zz_{a}{b}" in zz})
