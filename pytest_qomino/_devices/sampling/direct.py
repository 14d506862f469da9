"""The direct sampler: exact shots of Aer's model of a device, from statevectors that many shots share."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pytest_qomino._core.limits import MAX_LIVE_QUBITS
from pytest_qomino._devices.sampling.batch import Shots, States
from pytest_qomino._devices.sampling.channels import FinalReadout
from pytest_qomino._devices.sampling.operations import CannotSample, NoisyCircuit
from pytest_qomino._devices.sampling.ordering import STEP_QUBITS, End, Graph, peak_width
from pytest_qomino._devices.sampling.steps import Step, steps_of

_BATCH_AMPLITUDES = 2**18  # Larger batches fall out of the processor's cache.
# Seconds on the machine of docs/figures.md. They only have to be right within a few times.
_PER_AMPLITUDE, _PER_STEP, _PER_HIT, _PER_SHOT_AND_STEP = 3e-9, 1e-4, 4e-6, 5e-8


class DirectSampler:
    """Samples one circuit. Raises `CannotSample` if that needs too many live qubits."""

    def __init__(self, circuit: NoisyCircuit) -> None:
        self._circuit = circuit
        graph = Graph(circuit.operations, ends=True)
        order = graph.narrow_order()
        self.width = peak_width([graph.operations[index] for index in order], set())
        if self.width > MAX_LIVE_QUBITS:
            raise CannotSample(
                f"it needs a statevector of {self.width} qubits, where the limit is {MAX_LIVE_QUBITS}"
            )
        self._steps, _ = steps_of(graph, order, (), set(), set(circuit.measured))
        self._rotatable = {each.qubits[0] for each in graph.operations if isinstance(each, End)}

    def seconds(self, shots: int) -> float:
        """Return about how long `shots` take, erring on the long side where outcomes are not spread."""
        total = hazard = 0.0
        collapsed, batches = 0, 1.0
        for step in self._steps:
            hazard += step.hazard
            rows = min(shots, shots * -math.expm1(-hazard) + 2 ** min(collapsed, 40))
            collapsed += step.num_collapsed
            rows = shots if step.num_inner else rows
            amplitudes = rows * 2 ** len(step.new)
            batches = min(rows, max(batches, 1.5 * amplitudes / _BATCH_AMPLITUDES))
            passes = (1 + step.num_inner) * (amplitudes * _PER_AMPLITUDE + batches * _PER_STEP)
            total += passes + batches * _PER_STEP * step.hazard
            total += shots * (_PER_SHOT_AND_STEP + step.hazard * _PER_HIT)
        return total

    def sample(
        self,
        readouts: Sequence[Sequence[FinalReadout]],
        sizes: Sequence[int],
        seed: int,
        hear: Callable[[int], None],
    ) -> np.ndarray:
        """Return a table of shots by bit of the outcome: `sizes[i]` shots with `readouts[i]`, for each i."""
        circuit, count, random = self._circuit, sum(sizes), np.random.default_rng(seed)
        shots = Shots(
            random,
            levels=np.zeros((circuit.num_qubits, count), bool),
            clbits=np.zeros((circuit.num_clbits, count), bool),
            clock=random.standard_exponential(count),
            request=np.repeat(np.arange(len(sizes)), sizes),
            rotations=[
                {q: r.rotation for q, r in zip(circuit.measured, own, strict=True) if r.rotation is not None}
                for own in readouts
            ],
        )
        waiting = [(0, States(np.arange(count), np.zeros(count, np.intp), np.ones((1, 1), np.complex64)))]
        while waiting:
            start, batch = waiting.pop()
            for place, step in enumerate(self._steps[start:], start):
                while halves := _halves(batch, step, shots):
                    batch = halves[0]
                    waiting.append((place, halves[1]))
                step.run(batch, shots)
            hear(len(batch.ids))
        is_rotated = [qubit in self._rotatable for qubit in circuit.measured]
        chances = np.array([list(map(FinalReadout.chances, own, is_rotated)) for own in readouts])
        chances = chances.reshape(len(sizes), -1, 2)[shots.request]
        levels = shots.levels[list(circuit.measured)].T
        bits = random.random(levels.shape) < np.where(levels, chances[..., 1], chances[..., 0])
        return np.hstack([bits, shots.clbits[: circuit.num_kept].T])


def _halves(batch: States, step: Step, shots: Shots) -> list[States]:
    """Split a batch that would outgrow its size in `step`. The half with fewer shots comes first."""
    most = max(1, _BATCH_AMPLITUDES >> max(len(step.new), 2 * STEP_QUBITS))  # A hit takes a matrix too.
    if len(batch.ids) <= most:
        return []
    labels = step.labels(batch, shots)
    distinct, rows = np.unique(labels * len(batch.state) + batch.rows, return_inverse=True)
    if len(distinct) <= most:
        return []
    is_early = rows < len(distinct) // 2
    return sorted([batch.part(is_early), batch.part(~is_early)], key=lambda half: len(half.ids))
