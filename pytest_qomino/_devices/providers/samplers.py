"""One job on the user's own `SamplerV2` or `BackendV2`, and its result as tables of shots by clbit."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BaseSamplerV2, SamplerPubResult
from qiskit.providers import BackendV2
from qiskit.result import Result

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._devices.experiment import rows_of
from pytest_qomino._devices.providers.waiting import result_of


def sampler_job(
    sampler: BaseSamplerV2, name: str, circuits: list[QuantumCircuit], shots: int, *, is_local: bool
) -> list[np.ndarray]:
    """Return a table for each circuit, with all the shots that came back."""
    for circuit in circuits:  # A sampler reports registers only.
        _register_loose_clbits(circuit)
        if is_local and any(_is_scattered(register, circuit) for register in circuit.cregs):
            circuit.add_register(ClassicalRegister(bits=circuit.clbits, name="qomino_all"))  # Read last.
    return result_of(
        lambda: sampler.run(circuits, shots=shots),
        name,
        is_local=is_local,
        read=lambda results: _tables(results, circuits, shots, name),
    )


def _tables(
    results: Sequence[SamplerPubResult], circuits: list[QuantumCircuit], shots: int, name: str
) -> list[np.ndarray]:
    if len(results) != len(circuits):
        raise UsageError(f"{name} returned {len(results)} results for {len(circuits)} circuits. Check it.")
    tables = []
    for circuit, result in zip(circuits, results, strict=True):
        arrays = {register: result.data[register.name].array for register in circuit.cregs if register.size}
        length = min((array.size // array.shape[-1] for array in arrays.values()), default=shots)
        table = np.zeros((length, circuit.num_clbits), dtype=bool)
        for register, array in arrays.items():
            bits = np.unpackbits(array.reshape(-1, array.shape[-1]), axis=-1)[:length, ::-1]
            table[:, [circuit.find_bit(clbit).index for clbit in register]] = bits[:, : register.size]
        tables.append(table)
    return tables


def backend_job(
    backend: BackendV2,
    circuits: list[QuantumCircuit],
    shots: int,
    seed: int,
    *,
    is_local: bool,
    **options: Any,
) -> list[np.ndarray]:
    """Return a table for each circuit, from its counts. Not every backend can report single shots."""
    for circuit in circuits:
        _register_loose_clbits(circuit)
    name = cast(str, backend.name)
    all_counts = result_of(
        lambda: backend.run(circuits, **{**options, "shots": shots}),
        name,
        is_local=is_local,
        read=lambda result: [_counts(result, index, c.num_clbits) for index, c in enumerate(circuits)],
    )
    random = np.random.default_rng(seed)  # Shuffled, any part of a table is a fair sample.
    pairs = zip(all_counts, circuits, strict=True)
    return [random.permutation(_table(counts, circuit.num_clbits, name)) for counts, circuit in pairs]


def _counts(result: Any, index: int, width: int) -> Any:
    given = result.data(index).get("counts", ()) if isinstance(result, Result) else ()
    for key in given:  # Qiskit would pad it, on the wrong side if the first clbits were left out.
        if isinstance(key, str) and not key.startswith(("0x", "0b")) and len(key.replace(" ", "")) < width:
            raise QiskitError(f"the outcome {key!r} leaves out some of the circuit's {width} clbits")
    try:
        return result.get_counts(index)
    except QiskitError:
        return Counter(result.get_memory(index))


def _table(counts: Any, width: int, name: str) -> np.ndarray:
    try:
        numbers = [int(key.replace(" ", ""), 16 if key.startswith("0x") else 2) for key in counts]
        repeats: Sequence[int] = [int(count) for count in counts.values()]
        is_sound = list(counts.values()) == repeats and not any(number >> width for number in numbers)
    except (AttributeError, ValueError):
        is_sound = False
    if not is_sound:
        raise UsageError(
            f"{name} returned {shown(counts)}, not whole counts of {width}-bit outcomes. Check its options."
        )
    return np.repeat(rows_of(numbers, width), repeats, axis=0)


def _register_loose_clbits(circuit: QuantumCircuit) -> None:
    """Give each run of loose clbits a register: Qiskit's samplers take a register's bits to be adjacent."""
    runs = itertools.groupby(circuit.clbits, key=lambda clbit: not circuit.find_bit(clbit).registers)
    for number, bits in enumerate([list(run) for is_loose, run in runs if is_loose]):
        circuit.add_register(ClassicalRegister(bits=bits, name=f"qomino_loose{number}"))


def _is_scattered(register: ClassicalRegister, circuit: QuantumCircuit) -> bool:
    places = [circuit.find_bit(clbit).index for clbit in register]
    return any(after != before + 1 for before, after in itertools.pairwise(places))
