"""The few amplitudes that a stabilizer state gains from gates that are not Clifford."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_NEARLY = 1 - 1e-9
DUST = 1e-22  # Of the weight: what rounding leaves of a result that cannot come.


class ActiveAmplitudes(NamedTuple):
    """A tensor that is not normalised, with a label for each axis. A Pauli string is letters by label."""

    tensor: np.ndarray = np.ones((), dtype=complex)
    labels: tuple[int, ...] = ()

    @property
    def weight(self) -> float:
        return _weight_of(self.tensor) if self.labels else abs(complex(self.tensor)) ** 2

    def with_axis(self, label: int, vector: Sequence[complex]) -> "ActiveAmplitudes":
        return ActiveAmplitudes(np.multiply.outer(np.array(vector), self.tensor), (label, *self.labels))

    def renamed(self, old: int, new: int) -> "ActiveAmplitudes":
        return self._replace(labels=tuple(new if label == old else label for label in self.labels))

    def rotated(self, letters: Mapping[int, str], angle: float) -> "ActiveAmplitudes":
        """Return the tensor after exp(-i `angle` P / 2)."""
        turned = math.cos(angle / 2) * self.tensor - 1j * math.sin(angle / 2) * self._times(letters)
        return self._replace(tensor=turned)

    def weight_where(self, letters: Mapping[int, str], value: int) -> float:
        """Return the weight of the part in which the string has `value`, which is 1 or -1."""
        return _weight_of(self.tensor + value * self._times(letters)) / 4

    def where_parity(self, labels: Sequence[int], parity: int) -> "ActiveAmplitudes":
        """Return the part in which these axes have that parity. The first is then of no use, and goes."""
        kept = (self.tensor + (-1) ** parity * self._times(dict.fromkeys(labels, "Z"))) / 2
        rest = tuple(label for label in self.labels if label != labels[0])
        return ActiveAmplitudes(np.asarray(kept.sum(axis=self.labels.index(labels[0]))), rest)

    def certain(self, label: int) -> tuple[str, int] | None:
        """Return a letter whose value on that axis is certain, and that value; None if there is none."""
        zero, one = (self.tensor.take(bit, axis=self.labels.index(label)) for bit in (0, 1))
        weight, overlap = self.weight, 2 * np.vdot(zero, one)
        means = {"X": overlap.real, "Y": overlap.imag, "Z": weight - 2 * _weight_of(one)}
        for letter, mean in means.items():
            value = 1 if mean > 0 else -1
            if abs(mean) > _NEARLY * weight and self.weight_where({label: letter}, -value) < DUST * weight:
                return letter, value
        return None

    def _times(self, letters: Mapping[int, str]) -> np.ndarray:
        tensor = self.tensor.copy()
        for label, letter in letters.items():
            axis = self.labels.index(label)
            if letter != "X":
                np.moveaxis(tensor, axis, 0)[1] *= -1
            if letter != "Z":
                tensor = np.flip(tensor, axis)
            if letter == "Y":
                tensor *= 1j
        return tensor


def _weight_of(tensor: np.ndarray) -> float:
    return float(np.vdot(tensor, tensor).real)
