"""A case in which only the runs count where some qubits end in given bits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

from qiskit import QuantumCircuit

from pytest_qomino._assertions.case import Case
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._oracles.post_selection import SelectedExperiment

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class SelectedCase(Case):
    """Its experiments measure the `given` qubits too, and keep only the shots that show their bits."""

    @classmethod
    def of(cls, case: Case, given: Mapping[int, int]) -> "SelectedCase":
        """Return `case` with these bits given by qubit."""
        return _recast(case, cls, given=given)

    @property
    def given_wires(self) -> list[int]:
        return [self.program.outputs[qubit] for qubit in self.given]

    @property
    def given_bits(self) -> int:
        """The bits as one outcome of `given_wires`."""
        return sum(bit << place for place, bit in enumerate(self.given.values()))

    def acceptance(self) -> Experiment:
        """Return the experiment that measures the given qubits alone."""
        return self.plain.experiment(self.given_wires)

    def around(
        self,
        before: QuantumCircuit | None,
        after: QuantumCircuit | None,
        measured: Sequence[int],
        *,
        keeps_clbits: bool = False,
    ) -> Experiment:
        assert not keeps_clbits
        wires, width = [*measured, *self.given_wires], len(measured)
        if after is not None:
            after = QuantumCircuit(len(wires)).compose(after, range(width))
        whole = super().around(before, after, wires)
        given = tuple(zip(whole.measured[width:], self.given.values(), strict=True))
        return _recast(whole, SelectedExperiment, measured=whole.measured[:width], given=given)

    @cached_property
    def plain(self) -> Case:
        return _recast(self, Case, given={})


def _recast(value: Any, kind: type[T], **changes: Any) -> T:
    """Return a dataclass as one of a related `kind`."""
    return kind(**{field.name: getattr(value, field.name) for field in fields(value)} | changes)
