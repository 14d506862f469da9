"""Whether a Clifford circuit meets a specification, according to Stim alone."""

import stim
from qiskit.circuit.classical import expr

from pytest_qomino import Detectors, Flows

_NAMES = {"sdg": "S_DAG", "sx": "SQRT_X", "sxdg": "SQRT_X_DAG", "id": "I", "measure": "M", "reset": "R"}


def as_stim(circuit, noise=0.0):
    """Return it, and the measurement that each clbit holds last. Conditions must be XORs of clbits."""
    lines, latest, count = [], {}, 0
    for instruction in circuit.data:
        name = _NAMES.get(instruction.name, instruction.name.upper())
        on = " ".join(str(circuit.find_bit(qubit).index) for qubit in instruction.qubits)
        if name == "IF_ELSE":
            clbits = [
                circuit.find_bit(one.var).index for one in expr.iter_vars(instruction.operation.condition)
            ]
            for inner in instruction.operation.blocks[0].data:
                target = circuit.find_bit(inner.qubits[0]).index
                lines += [
                    f"C{inner.name.upper()} rec[{latest[k] - count}] {target}" for k in clbits if k in latest
                ]
            continue
        if name == "M":
            latest[circuit.find_bit(instruction.clbits[0]).index], count = count, count + 1
            lines += [f"DEPOLARIZE1({noise}) {on}", f"M({noise}) {on}"]
        else:
            lines.append(f"{name} {on}")
        lines.append(f"DEPOLARIZE{len(instruction.qubits)}({noise}) {on}")
    return stim.Circuit("\n".join([f"I {circuit.num_qubits - 1}", *lines])), latest


def with_detectors(circuit, expected, noise):
    converted, latest = as_stim(circuit, noise)
    count = converted.num_measurements
    for name, parities in (("DETECTOR", expected.detectors), ("OBSERVABLE_INCLUDE", expected.observables)):
        for index, parity in enumerate(parities):
            targets = [stim.target_rec(latest[k] - count) for k in parity.clbits if k in latest]
            converted.append(name, targets, [index])
    return converted


def distance_of(noisy, most_detectors=4):
    """Return the fewest faults that Stim finds, hyperedges included. It is an upper bound."""
    try:
        return len(
            noisy.search_for_undetectable_logical_errors(
                dont_explore_detection_event_sets_with_size_above=most_detectors,
                dont_explore_edges_with_degree_above=99,
                dont_explore_edges_increasing_symptom_degree=False,
                canonicalize_circuit_errors=True,
            )
        )
    except ValueError:
        return float("inf")


def meets(circuit, expected, most_detectors=2):
    converted, latest = as_stim(circuit)

    def has(flow, zeros):
        start = stim.Circuit(f"R {' '.join(map(str, zeros))}")
        records = [latest[k] for k in flow.measurements_copy() if k in latest]
        flow = stim.Flow(input=flow.input_copy(), output=flow.output_copy(), measurements=records)
        return (start + converted.without_noise()).has_flow(flow)

    if isinstance(expected, Flows):
        return all(has(stim.Flow(flow), expected.zeros) for flow in expected.flows)
    everything = range(circuit.num_qubits)
    if not isinstance(expected, Detectors):
        return all(has(stim.Flow(f"1 -> {pauli}"), everything) for pauli in expected.paulis)
    parities = (*expected.detectors, *expected.observables)
    shots = with_detectors(circuit, expected, 0).compile_sampler(seed=0).sample(128)
    for clbits, is_odd in parities:
        if (shots[:, [latest[k] for k in clbits if k in latest]].sum(axis=1) % 2 != is_odd).any():
            return False
    noisy = with_detectors(circuit, expected, 0.01)
    return expected.distance is None or distance_of(noisy, most_detectors) >= expected.distance
