"""`Sampler`."""

import functools
import itertools
import warnings
from collections.abc import Iterable, Sequence
from typing import Unpack, cast

import numpy as np
from qiskit.primitives import (
    BaseSamplerV2,
    BitArray,
    DataBin,
    PrimitiveResult,
    SamplerPubLike,
    SamplerPubResult,
)
from qiskit.primitives.containers.sampler_pub import SamplerPub

from pytest_qomino._core.arguments import DeviceArguments
from pytest_qomino._core.errors import UsageError, is_whole, shown
from pytest_qomino.primitives._backend import Backend
from pytest_qomino.primitives._calls import Call
from pytest_qomino.primitives._clbits import sample_clbits
from pytest_qomino.primitives._connection import Connection, Seed
from pytest_qomino.primitives._jobs import FinishedJob
from pytest_qomino.primitives._layouts import laid_out_if_it_fits
from pytest_qomino.primitives._templates import bound_circuits, values_of


class Sampler(BaseSamplerV2):
    """A `BaseSamplerV2` on any device that a check takes.

    A circuit that is laid out for the device runs as given, and any other is compiled for it, once.

    Args:
        backend: "ideal", a fake device's name, a `BackendV2`, a `SamplerV2` or an Aer `NoiseModel`. By
            default it is the device of the test that makes the call, and "ideal" outside pytest.
        seed: Calls differ from each other, and the same calls repeat under the same seed. By default it is
            the test's seed. Outside pytest there is then none.
        default_shots: The shots of a pub for which neither it nor `run` names any.
        **settings: The settings of a check that describe its device: `noise`, `readout` and
            `optimization_level`.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino.primitives import Sampler
        >>> circuit = QuantumCircuit(2)
        >>> _ = circuit.x(0)
        >>> circuit.measure_all()
        >>> Sampler().run([circuit]).result()[0].data.meas.get_counts()
        {'01': 1024}
        >>> counts = Sampler("fake_manila", seed=1).run([circuit]).result()[0].data.meas.get_counts()
        >>> 900 < counts["01"] < 1024
        True
    """

    __module__ = "pytest_qomino.primitives"

    def __init__(
        self,
        backend: object = None,
        *,
        seed: Seed | None = None,
        default_shots: int = 1024,
        **settings: Unpack[DeviceArguments],
    ) -> None:
        if not is_whole(default_shots, least=1):
            raise UsageError(
                f"default_shots={shown(default_shots)} is not allowed. Give a whole number from 1."
            )
        self._default_shots = int(default_shots)
        self._seed = seed
        self._connection = Connection("Sampler", {"backend": backend, "seed": seed, **settings})

    @property
    def default_shots(self) -> int:
        """The shots of a pub for which neither it nor `run` names any."""
        return self._default_shots

    @property
    def seed(self) -> Seed | None:
        """The seed that was given."""
        return self._seed

    @functools.cached_property
    def _backend(self) -> Backend:
        """qiskit-experiments reads this of any sampler, to transpile for it."""
        return Backend(self)

    @property
    def calls(self) -> list[Call]:
        """Each pub that has been run. The fixture lists those of the current test and of its fixtures."""
        return self._connection.calls

    def run(
        self, pubs: Iterable[SamplerPubLike], *, shots: int | None = None
    ) -> FinishedJob[PrimitiveResult[SamplerPubResult]]:
        """Sample each pub, and return a job that is done."""
        coerced = [SamplerPub.coerce(pub, self._default_shots if shots is None else shots) for pub in pubs]
        if any(not pub.circuit.cregs for pub in coerced):
            warnings.warn(
                "A circuit has no classical register, so its result is empty. Add measurements to it.",
                stacklevel=2,
            )
        calls = [_call_of(pub) for pub in coerced]
        with self._connection.sender() as sender:
            target = sender.device.compiler.target
            circuits = [
                bound_circuits(laid_out_if_it_fits(call.circuit, target), call.values, is_sampled=True)
                for call in calls
            ]
            jobs = [(bound, call.shots) for call, own in zip(calls, circuits, strict=True) for bound in own]
            tables = iter(sample_clbits(sender, jobs))
        results = []
        for pub, own in zip(coerced, circuits, strict=True):
            metadata = {"shots": pub.shots, "circuit_metadata": pub.circuit.metadata, **sender.notes(own)}
            results.append(
                SamplerPubResult(_data_of(pub, list(itertools.islice(tables, len(own)))), metadata)
            )
        self._connection.record(calls)
        return FinishedJob(PrimitiveResult(results, metadata={"version": 2}))


def _call_of(pub: SamplerPub) -> Call:
    values, shots = values_of(pub.circuit, pub.parameter_values), int(cast(int, pub.shots))
    return Call(circuit=pub.circuit.copy(), values=values, shots=shots, total_shots=shots * pub.size)


def _data_of(pub: SamplerPub, tables: Sequence[np.ndarray]) -> DataBin:
    """Return the registers of a pub, from a table of shots by clbit for each set of its values."""
    arrays, shots = {}, cast(int, pub.shots)
    for register in pub.circuit.cregs:
        num_bytes = -(-register.size // 8)
        packed = np.zeros((len(tables), shots, num_bytes), np.uint8)
        columns = [pub.circuit.find_bit(clbit).index for clbit in register]
        for index, table in enumerate(tables):
            packed[index] = np.packbits(table[:, columns], axis=1, bitorder="little")[:, ::-1]
        arrays[register.name] = BitArray(packed.reshape(*pub.shape, shots, num_bytes), register.size)
    return DataBin(**arrays, shape=pub.shape)
