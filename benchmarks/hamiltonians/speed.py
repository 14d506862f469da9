"""How long do `Evolves` and `Conserves` take on right circuits, and do formulas get exactly their order?

python -m benchmarks.hamiltonians.speed [--only hubbard]
"""

import argparse
import itertools
import resource
from collections.abc import Iterator
from random import Random

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Operator, SparsePauliOp
from scipy.linalg import expm

from benchmarks._runner import cpu_seconds
from pytest_qomino import Conserves, Evolves, check
from tests.twins.hamiltonians import TIME, formula, heisenberg, number, random_hopping

NUM_ORBITALS = 26


def ising(num_qubits: int) -> SparsePauliOp:
    terms = [("ZZ", [site, site + 1], -1.0) for site in range(num_qubits - 1)]
    return SparsePauliOp.from_sparse_list(
        terms + [("X", [site], 0.7) for site in range(num_qubits)], num_qubits
    )


def hubbard(num_rows: int, num_columns: int) -> SparsePauliOp:
    """The Fermi-Hubbard model after Jordan and Wigner, with the two spins of a site side by side."""
    num_sites, terms = num_rows * num_columns, []
    bonds = [(site, site + 1) for site in range(num_sites) if (site + 1) % num_columns]
    bonds += [(site, site + num_columns) for site in range(num_sites - num_columns)]
    for (first, second), spin, axis in itertools.product(bonds, (0, 1), "XY"):
        modes = range(2 * first + spin, 2 * second + spin + 1)
        terms.append((axis + "Z" * (len(modes) - 2) + axis, modes, -0.5))
    for up in range(0, 2 * num_sites, 2):
        terms += [("ZZ", [up, up + 1], 1.0), ("Z", [up], -1.0), ("Z", [up + 1], -1.0)]
    return SparsePauliOp.from_sparse_list(terms, 2 * num_sites)


HAMILTONIANS = {
    "heisenberg, 100 qubits": lambda: heisenberg(100),
    "ising, 100 qubits": lambda: ising(100),
    "hubbard chain, 64 modes": lambda: hubbard(1, 32),
    "hubbard 8 x 4, 64 modes": lambda: hubbard(8, 4),
}


def ansatzes() -> Iterator[tuple[str, QuantumCircuit]]:
    import ffsim

    size = NUM_ORBITALS
    line, rungs = [(p, p + 1) for p in range(size - 1)], [(p, p) for p in range(0, size, 4)]
    local = ffsim.random.random_ucj_op_spin_balanced(size, n_reps=2, interaction_pairs=(line, rungs), seed=0)
    unbalanced = ffsim.random.random_ucj_op_spin_unbalanced(size, n_reps=1, seed=0)
    givens = ffsim.GivensAnsatzOp.from_orbital_rotation(ffsim.random.random_unitary(size, seed=0))
    gates = {
        "ffsim LUCJ, 2 layers": ffsim.qiskit.UCJOpSpinBalancedJW(local),
        "ffsim UCJ, all pairs": ffsim.qiskit.UCJOpSpinUnbalancedJW(unbalanced),
        "ffsim Givens": ffsim.qiskit.GivensAnsatzOpJW(givens),
    }
    for name, gate in gates.items():
        circuit = QuantumCircuit(2 * size)
        circuit.append(gate, circuit.qubits)
        yield name, circuit


def forms(circuit: QuantumCircuit) -> Iterator[tuple[str, QuantumCircuit]]:
    yield "as written", circuit
    basis = ["cz", "rz", "sx", "x"]
    yield "level 2", transpile(circuit, basis_gates=basis, optimization_level=2, seed_transpiler=0)


def timed(name: str, circuit: QuantumCircuit, expected: object, more: str = "", **settings: float) -> float:
    seconds, verdict = cpu_seconds(lambda: check(circuit, expected, **settings))
    print(f"| {name} | {circuit.size():,} | {verdict.outcome}{more} | {seconds:.2f} s |", flush=True)
    return seconds


def orders(name: str) -> None:
    hamiltonian = HAMILTONIANS[name]()
    for order in (1, 2, 4):
        for form, circuit in forms(formula(hamiltonian, TIME, order)):
            more = ""
            if order < 4:
                reason = check(circuit, Evolves(hamiltonian, TIME, order=order + 1)).reason
                more = ", exactly" if f"to order {order}, not" in reason else f", BUT {reason}"
            timed(f"{name}, order {order}, {form}", circuit, Evolves(hamiltonian, TIME, order=order), more)


def conservation() -> None:
    width = 2 * NUM_ORBITALS
    spins = number(width, range(NUM_ORBITALS)), number(width, range(NUM_ORBITALS, width))
    for name, ansatz in ansatzes():
        for form, circuit in forms(ansatz):
            timed(f"{name}, both spins, {form}", circuit, Conserves(*spins))


def one_time() -> None:
    hamiltonian = heisenberg(50)
    circuit = formula(hamiltonian, 0.5, order=2, reps=25)
    timed("heisenberg, 50 qubits, t = 0.5, 25 steps", circuit, Evolves(hamiltonian, 0.5), min_fidelity=0.99)


def against_matrices(width: int) -> None:
    """Time what a Qiskit user would write, where matrices can still do it."""
    hamiltonian, ones = heisenberg(width), number(width)
    circuit = formula(hamiltonian, 0.1, order=2, reps=4)
    peer, _ = cpu_seconds(lambda: Operator(circuit).equiv(expm(-0.1j * hamiltonian.to_matrix()), atol=0.01))
    ours = timed(f"Evolves, {width} qubits", circuit, Evolves(hamiltonian, 0.1), min_fidelity=0.999)
    print(f"| the same by `Operator` and `expm` | | | {peer / ours:.1f} times as long |")

    circuit = random_hopping(Random(0), width, 200)

    def commutes() -> bool:
        matrix, observable = Operator(circuit).data, ones.to_matrix()
        return np.allclose(matrix @ observable, observable @ matrix)

    peer, _ = cpu_seconds(commutes)
    ours = timed(f"Conserves, {width} qubits", circuit, Conserves(ones))
    print(f"| the same by `Operator` | | | {peer / ours:.1f} times as long |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the parts whose name holds this")
    parts = {name: lambda name=name: orders(name) for name in HAMILTONIANS}
    parts |= {"ffsim": conservation, "one time": one_time}
    parts |= {f"matrices {width}": lambda width=width: against_matrices(width) for width in (4, 9)}
    only = parser.parse_args().only
    check(formula(heisenberg(2), 0.001), Evolves(heisenberg(2), 0.001))  # Imports are not timed.
    check(QuantumCircuit(1), Conserves("Z"))
    print("| check | gates | verdict | CPU time |\n|---|---|---|---|")
    for name, run in parts.items():
        if only in name:
            run()
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
