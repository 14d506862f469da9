"""The exact check against an independent density-matrix twin.

For a long run: `QOMINO_TWIN_CIRCUITS=5000 pytest tests/exact/test_exact_twin.py`.
"""

import os
import random
from collections import Counter

import numpy as np
import pytest
from qiskit import transpile
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Pauli, random_statevector

from pytest_qomino import Distribution, Expectation, MostLikely, check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.lowering import lower
from tests.twins import awkward
from tests.twins.engines import statevector_last
from tests.twins.twin import CLBITS, Generator, reduced

CIRCUITS = int(os.environ.get("QOMINO_TWIN_CIRCUITS", "120"))
DEVICE = GenericBackendV2(7, coupling_map=[[q, q + 1] for q in range(6)], control_flow=True, seed=1)
CONSTRUCTS = {
    "gate", "measure", "reset", "idle", "nested", "parameter", "matrix", "initialize", "controlled",
    "if_test", "switch", "for_loop", "break_loop", "while_loop", "store", "final measurements", "transpiled",
}  # fmt: skip


def compare(seed, monkeypatch):
    """Check one circuit in five ways, and return the constructs in it."""
    choose, clifford = random.Random(seed), seed % 5 == 0
    generator = Generator(choose, clifford=clifford)
    circuit, width = generator.circuit, generator.width
    run = generator.block(choose.randint(1, 7))
    for _ in range(2):  # So that no measurement so far is a final one.
        circuit.x(range(width))
        circuit.barrier()
    start = (
        np.eye(2**width)[choose.randrange(2**width)]
        if clifford
        else random_statevector(2**width, seed=seed).data
    )
    state = run({0: np.outer(start, start.conj())})
    density, qubits = sum(state.values()), generator.qubits(choose.randint(1, width))
    own, arguments = reduced(density, qubits, width), {"initial": start, "parameters": generator.parameters}

    is_measured = len(qubits) <= CLBITS and choose.random() < 0.5
    if is_measured:
        generator.used.add("final measurements")
        wiring = list(zip(qubits, sorted(choose.sample(range(CLBITS), len(qubits))), strict=True))
        for qubit, clbit in choose.sample(wiring, len(wiring)):
            state = generator.measure(0, qubit, clbit)(state)
    # Qiskit's transpiler cannot route jumps or stores. It takes a gate named "h" for H, hence the lowering.
    if seed % 3 == 1 and not generator.used & {"break_loop", "store"}:
        generator.used.add("transpiled")
        bound = lower(Binding(arguments.pop("parameters")).bind(circuit, ""))
        circuit = transpile(
            bound, DEVICE, optimization_level=seed % 2, seed_transpiler=seed, qubits_initially_zero=False
        )
    # The simulators for wide circuits get their turn too, where there are few enough branches.
    is_wide = seed % 5 < 2 and not generator.used & {"while_loop", "for_loop", "break_loop"}
    statevector_last(monkeypatch, is_wide)
    on_qubits = arguments if is_measured else {**arguments, "qubits": qubits}

    best = np.linalg.eigh(own)[1][:, -1]
    for expected in (best, np.full(len(own), len(own) ** -0.5)):
        fidelity = (expected.conj() @ own @ expected).real
        verdict = check(circuit, expected, **on_qubits)
        assert verdict.fidelity == pytest.approx(fidelity, abs=1e-7)
        assert verdict.passed == (fidelity >= 1 - 1e-6) or fidelity == pytest.approx(1 - 1e-6, abs=1e-7)

    label = choose.choice("XYZ") + "".join(choose.choices("IXYZ", k=len(qubits) - 1))
    mean = np.trace(own @ Pauli(label).to_matrix()).real
    assert check(circuit, Expectation(label, mean), **on_qubits)
    assert not check(circuit, Expectation(label, mean + 1e-4), **on_qubits)

    if is_measured or "measure" in generator.used:
        chances = {format(clbits, "03b"): max(0.0, np.trace(part).real) for clbits, part in state.items()}
    else:
        arguments, size = on_qubits, len(qubits)
        chances = {
            format(index, f"0{size}b"): max(0.0, chance) for index, chance in enumerate(np.diag(own).real)
        }
    assert check(circuit, Distribution(chances), **arguments).fidelity == pytest.approx(1, abs=1e-7)
    first, *others = sorted(chances, key=chances.get, reverse=True)
    lead = chances[first] - (chances[others[0]] if others else 0)
    if lead > 1e-6 or lead < 1e-14:
        assert check(circuit, MostLikely(first), **arguments).passed == (lead > 1e-6)
    return generator.used


def test_the_exact_check_agrees_with_the_twin_on_every_construct(monkeypatch):
    seen = Counter()
    for seed in range(CIRCUITS):
        try:
            seen.update(compare(seed, monkeypatch))
        except BaseException as error:
            error.add_note(f"The circuit's seed is {seed}.")
            raise
    assert set(seen) == CONSTRUCTS


def test_awkward_forms_agree_with_the_twin():
    trials = {seed: awkward.trial(seed) for seed in range(300)}
    assert {seed: trial.result for seed, trial in trials.items() if trial.result != "agreed"} == {}
    assert set().union(*(trial.forms for trial in trials.values())) >= {*awkward.FORMS, *awkward.TRIPS}
