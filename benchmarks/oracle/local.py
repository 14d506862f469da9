"""Wide circuits whose observables are sums of local terms."""

import random

import rustworkx
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap


def cubic_graph(size: int, seed: int) -> list[tuple[int, int]]:
    """Return the edges of a random graph in which each node has three."""
    draw, ends = random.Random(seed), list(range(size)) * 3
    while True:
        draw.shuffle(ends)
        edges = {(min(pair), max(pair)) for pair in zip(ends[::2], ends[1::2], strict=True)}
        if 2 * len(edges) == len(ends) and all(first != second for first, second in edges):
            return sorted(edges)


def _in_layers(edges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    graph = rustworkx.PyGraph()
    graph.extend_from_edge_list(edges)
    colours = rustworkx.graph_misra_gries_edge_color(graph)
    return [edges[index] for index in sorted(colours, key=lambda index: (colours[index], index))]


def qaoa(size: int, layers: int, seed: int = 1) -> tuple[QuantumCircuit, SparsePauliOp]:
    """Return QAOA for MaxCut on a cubic graph, and its cost."""
    edges, circuit = _in_layers(cubic_graph(size, seed)), QuantumCircuit(size)
    circuit.h(range(size))
    for gamma, beta in [(-0.616, 0.393)] if layers == 1 else [(-0.488, 0.555), (-0.898, 0.293)]:
        for edge in edges:
            circuit.rzz(gamma, *edge)
        circuit.rx(2 * beta, range(size))
    return circuit, SparsePauliOp.from_sparse_list([("ZZ", edge, 1) for edge in edges], size)


def kicked_ising(steps: int, distance: int = 7) -> tuple[QuantumCircuit, SparsePauliOp]:
    """Return kicked-Ising steps on a heavy-hex lattice, 115 qubits by default, and Z on a central qubit."""
    lattice = CouplingMap.from_heavy_hex(distance, bidirectional=False)
    edges, circuit = _in_layers(list(lattice.get_edges())), QuantumCircuit(lattice.size())
    for _ in range(steps):
        circuit.rx(0.6, range(lattice.size()))
        for edge in edges:
            circuit.rzz(-1.3, *edge)
    centre = distance**2 // 2
    return circuit, SparsePauliOp.from_sparse_list([("Z", [centre], 1)], lattice.size())
