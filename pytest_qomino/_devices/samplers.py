"""Shots from a `SamplerV2`, local or real."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.exceptions import QiskitError

from pytest_qomino._core.errors import UsageError
from pytest_qomino._devices.direct import counts_of
from pytest_qomino._devices.experiment import Counts, Request

_MAX_CIRCUITS_IN_A_JOB = 1000
_MAX_EXECUTIONS_IN_A_JOB = 10_000_000  # IBM's limit on circuits times shots.
_SEED_PATHS = (
    ("_seed",),
    ("seed",),
    ("options", "seed_simulator"),
    ("options", "simulator", "seed_simulator"),
)


def run_one_by_one(
    sampler: Any, circuits: Sequence[QuantumCircuit], requests: Sequence[Request], seeds: Sequence[int]
) -> list[Counts]:
    """Run each circuit on a local simulator with its own seed; one seed would repeat the same shots."""
    counts = []
    for circuit, request, seed in zip(circuits, requests, seeds, strict=True):
        with _reseeded(sampler, seed):
            (bits,) = _job(sampler, [circuit], request.shots)
        counts.append(_counts(bits, request))
    return counts


def run_queued(
    sampler: Any, circuits: Sequence[QuantumCircuit], requests: Sequence[Request], seed: int
) -> list[Counts]:
    """Run all circuits in one job, unless they pass a job's limits.

    qiskit-ibm-runtime wants the same shots for every circuit of a job, so larger requests go in repeatedly.
    """
    unit = math.gcd(*(request.shots for request in requests))
    is_even = sum(request.shots for request in requests) // unit <= max(len(requests), _MAX_CIRCUITS_IN_A_JOB)
    by_shots: dict[int, list[int]] = {}
    for index, request in enumerate(requests):
        shots = unit if is_even else request.shots
        by_shots.setdefault(shots, []).extend([index] * (request.shots // shots))
    is_seeded = any(_is_number(getattr(holder, name)) for holder, name in _seed_holders(sampler))
    counts: list[Counts] = [Counter() for _ in requests]
    for shots, indices in by_shots.items():
        size = max(1, min(_MAX_CIRCUITS_IN_A_JOB, _MAX_EXECUTIONS_IN_A_JOB // shots))
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            # A seeded simulator gives all circuits of a job the same random numbers, so each takes a slice.
            slices = len(batch) if is_seeded else 1
            with _reseeded(sampler, hash((seed, shots, start))) if is_seeded else contextlib.nullcontext():
                tables = _job(sampler, [circuits[index] for index in batch], shots * slices)
            for position, (index, bits) in enumerate(zip(batch, tables, strict=True)):
                counts[index] += _counts(bits[position % slices * shots :][:shots], requests[index])
    return counts


def _job(sampler: Any, circuits: list[QuantumCircuit], shots: int) -> list[np.ndarray]:
    """Return for each circuit a table of shots by clbit."""
    for circuit in circuits:  # A sampler reports registers only.
        if loose := [clbit for clbit in circuit.clbits if not circuit.find_bit(clbit).registers]:
            circuit.add_register(ClassicalRegister(bits=loose, name="qomino_loose"))
    try:
        results = sampler.run(circuits, shots=shots).result()
    except QiskitError as error:
        raise UsageError(
            f"{type(sampler).__name__} could not run the circuit: {error.message} That is no verdict on the "
            "circuit. Check the sampler, or use a backend that has these instructions, such as fake_cairo."
        ) from None
    tables = []
    for circuit, result in zip(circuits, results, strict=True):
        table = np.zeros((shots, circuit.num_clbits), dtype=bool)
        for register in circuit.cregs:
            bits = np.unpackbits(result.data[register.name].array, axis=-1)[:, ::-1][:, : register.size]
            if len(bits) < shots:
                raise UsageError(
                    f"{type(sampler).__name__} returned {len(bits)} shots of {shots}. Check its options."
                )
            table[:, [circuit.find_bit(clbit).index for clbit in register]] = bits[:shots]
        tables.append(table)
    return tables


def _counts(bits: np.ndarray, request: Request) -> Counts:
    own = request.compiled.circuit.num_clbits
    return counts_of(np.hstack([bits[:, own:], bits[:, : own if request.compiled.keeps_clbits else 0]]))


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, np.integer))


def _seed_holders(sampler: Any) -> Iterator[tuple[Any, str]]:
    for *path, name in _SEED_PATHS:
        holder = sampler
        for step in path:
            holder = getattr(holder, step, None)
        if name in getattr(holder, "__dict__", ()):
            yield holder, name


@contextlib.contextmanager
def _reseeded(sampler: Any, seed: int) -> Iterator[None]:
    """Give the sampler a new seed for one job, and then its own again."""
    before = [(holder, name, getattr(holder, name)) for holder, name in _seed_holders(sampler)]
    try:
        for holder, name, _ in before:
            setattr(holder, name, 1 + seed % (2**62))
        yield
    finally:
        for holder, name, value in before:
            setattr(holder, name, value)
