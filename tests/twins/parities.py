"""Narrow checks of `Stabilizers`, `Flows` and `Detectors`, labelled by density matrices."""

import functools
import itertools
import random

import numpy as np
from qiskit.quantum_info import Pauli

from pytest_qomino import Detectors, Flows, Stabilizers
from tests.twins.feed_forward import NUM_CLBITS, Op, circuit_of, evolved, from_zeros, random_ops

SUBSETS = [[clbit for clbit in range(NUM_CLBITS) if bits >> clbit & 1] for bits in range(2**NUM_CLBITS)]


@functools.cache
def _paulis(width):
    labels = ["".join(letters) for letters in itertools.product("IXYZ", repeat=width)]
    return labels, np.array([Pauli(label).to_matrix().T.ravel() for label in labels])


def _means(state, width):
    """Return the mean of each Pauli string times each parity of clbits."""
    labels, matrices = _paulis(width)
    by_value = {value: (matrices @ density.ravel()).real for value, density in state.items()}
    means = {}
    for clbits in SUBSETS:
        total = sum((-1) ** sum(value >> k & 1 for k in clbits) * row for value, row in by_value.items())
        means |= {(label, tuple(clbits)): mean for label, mean in zip(labels, total.tolist(), strict=True)}
    del means["I" * width, ()]
    return means


def _claim(rng, means):
    """Return a key, whether it is claimed to be -1, and the chance that it is not so. Half are true."""
    certain = [key for key, mean in means.items() if abs(mean) > 1 - 1e-12]
    key = rng.choice(certain if certain and rng.random() < 0.7 else list(means))
    is_negative = (means[key] < 0) != (rng.random() < 0.15)
    return key, is_negative, (1 + means[key]) / 2 if is_negative else (1 - means[key]) / 2


def _outcome(chance):
    return "pass" if chance < 1e-12 else "bug" if chance > 1e-5 else None


def _sparse(label):
    return "*".join(f"{letter}{k}" for k, letter in enumerate(reversed(label)) if letter != "I") or "1"


def _ops(rng, width):
    return random_ops(rng, width, rng.randint(3, 12), others=rng.choice((0, 0, 0.15)))


def stabilizers(seed):
    rng = random.Random(seed)
    width = rng.randint(1, 4)
    ops = [*_ops(rng, width), *(Op("s", (qubit,)) for qubit in range(width))]  # No measurement is final.
    means = {key: mean for key, mean in _means(from_zeros(ops, width), width).items() if not key[1]}
    (label, _), is_negative, chance = _claim(rng, means)
    text = rng.choice((label, _sparse(label)))
    return circuit_of(ops, width), Stabilizers([f"-{text}" if is_negative else text]), _outcome(chance)


def flows(seed):
    rng = random.Random(seed)
    width = rng.randint(1, 3)
    num_inputs = rng.randint(0, min(width, 4 - width))
    ops, vector = _ops(rng, width), np.zeros((2**num_inputs, 2**width))
    vector[:, : 2**num_inputs] = np.eye(2**num_inputs) / 2 ** (num_inputs / 2)
    (label, clbits), is_negative, chance = _claim(
        rng, _means(evolved(ops, vector.ravel()), width + num_inputs)
    )
    before, after = label[:num_inputs], label[num_inputs:]
    sign = "-" if (is_negative + before.count("Y")) % 2 else ""
    text = " xor ".join([f"{_sparse(before)} -> {sign}{_sparse(after)}", *(f"rec[{k}]" for k in clbits)])
    return circuit_of(ops, width), Flows(text, zeros=range(num_inputs, width)), _outcome(chance)


def detectors(seed):
    rng = random.Random(seed)
    width = rng.randint(1, 4)
    ops = _ops(rng, width)
    for clbit in range(NUM_CLBITS):
        ops.insert(rng.randint(len(ops) // 2, len(ops)), Op("measure", (rng.randrange(width),), (clbit,)))
    traces = {value: np.array([[np.trace(density)]]) for value, density in from_zeros(ops, width).items()}
    means = {
        tuple(clbits): sum(
            (-1) ** sum(v >> k & 1 for k in clbits) * one.real.item() for v, one in traces.items()
        )
        for clbits in SUBSETS[1:]
    }
    clbits, is_odd, chance = _claim(rng, means)
    return circuit_of(ops, width), Detectors([Detectors.odd(clbits) if is_odd else clbits]), _outcome(chance)


KINDS = {"Stabilizers": stabilizers, "Flows": flows, "Detectors": detectors}
