"""A circuit that takes a state of few terms to zeros, at any width.

Terms merge in pairs, after Gleinig and Hoefler, "An Efficient Algorithm for Sparse Quantum State
Preparation" (DAC 2021).
"""

import cmath
import functools
import itertools
import math
import operator
from collections.abc import Mapping

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UGate

from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._core.bits import ones_of


def sparse_inverse(amplitudes: Mapping[int, complex], width: int) -> QuantumCircuit:
    """Return a lowered circuit that takes the normalised `amplitudes` to zeros, global phase included."""
    terms = dict(amplitudes)
    circuit = QuantumCircuit(width)
    while len(terms) > 1:
        first, splits = _single_out(list(terms))
        target, controls = splits[-1], splits[:-1]
        mask = sum(1 << control for control in controls)
        second, more = _single_out([term for term in terms if term != first and not (term ^ first) & mask])
        controls += more
        differing = [place for place in ones_of(first ^ second) if place != target]
        if len(terms) == 2:  # With no other term to keep apart, a chain will do, which routes better.
            moves = list(itertools.pairwise([target, *differing]))[::-1]
        else:
            moves = [(target, place) for place in differing]
        for control, place in moves:
            bit = first >> control & 1
            circuit.cx(control, place, ctrl_state=bit)
            terms = {term ^ ((term >> control & 1 == bit) << place): value for term, value in terms.items()}
            first ^= 1 << place
        low = second & ~(1 << target)
        pair = np.array([terms.pop(low), terms.pop(low | 1 << target)])
        terms[low] = _merge(circuit, pair, target, {control: low >> control & 1 for control in controls})
    ((last, amplitude),) = terms.items()
    for place in ones_of(last):
        circuit.x(place)
    circuit.global_phase -= cmath.phase(amplitude)
    return lower(circuit)


def _single_out(terms: list[int]) -> tuple[int, list[int]]:
    """Return one term, and few places whose bits tell it from all the others."""
    places = []
    while len(terms) > 1:
        varying = functools.reduce(operator.or_, (term ^ terms[0] for term in terms))
        halves = (
            ([term for term in terms if term >> place & 1 == bit], place)
            for place in ones_of(varying)
            for bit in (1, 0)
        )
        terms, place = min(halves, key=lambda half: len(half[0]))
        places.append(place)
    return terms[0], places


def _merge(circuit: QuantumCircuit, pair: np.ndarray, target: int, controls: dict[int, int]) -> complex:
    """Reflect `pair` onto 0, with one controlled X between two turns. Return the amplitude left."""
    polar = math.atan2(abs(pair[1]), abs(pair[0]))  # Half that of the pair's Bloch vector.
    turn = UGate(polar - math.pi / 2, cmath.phase(pair[1]) - cmath.phase(pair[0]), 0)
    circuit.append(turn.inverse(), [target])
    if controls:
        state = sum(bit << index for index, bit in enumerate(controls.values()))
        circuit.mcx(list(controls), target, ctrl_state=state)
    else:
        circuit.x(target)
    circuit.append(turn, [target])
    return complex((turn.to_matrix() @ PAULIS["X"] @ turn.to_matrix().conj().T @ pair)[0])
