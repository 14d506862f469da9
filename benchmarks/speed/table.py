"""The rows of the benchmark."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.speed import races
from benchmarks.speed.circuits import ansatz, clifford, fourier, reversible, scrambler, volume
from benchmarks.speed.races import Family, Race


class Row(NamedTuple):
    """One kind of check on one family of circuits, at a few widths."""

    kind: Callable[[Family, int, int], Race]
    family: Family
    widths: tuple[int, ...]
    form: str = ""

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.kind.__name__, self.family.__name__, self.form]))

    def race(self, width: int, seed: int) -> Race:
        if self.form in races.FRAMEWORKS:
            return races.in_framework(self.form, width, seed)
        race = self.kind(self.family, width, seed)
        return races.in_form(race, self.form) if self.form else race


ROWS = [
    *[Row(races.state, family, (2, 5, 12, 19)) for family in (ansatz, scrambler, fourier, volume)],
    *[Row(races.state, ansatz, (3, 12), form) for form in races.FORMS],
    *[Row(races.state, ansatz, (3, 11), form) for form in races.FRAMEWORKS],  # pytket simulates no more.
    Row(races.state_of_a_reference, scrambler, (3, 10, 17)),
    Row(races.stabilizer_state, clifford, (3, 10, 100)),
    Row(races.density_matrix, ansatz, (4, 12)),
    Row(races.distribution, ansatz, (4, 12, 16)),
    Row(races.distribution_by_bitstring, volume, (4, 12)),
    Row(races.most_likely, ansatz, (4, 12, 18)),
    Row(races.mean_of_many_terms, ansatz, (2, 4, 12)),
    Row(races.energy_of_a_chain, ansatz, (4, 16, 60)),
    Row(races.energy_of_a_chain, scrambler, (4, 16)),
    Row(races.post_selected, ansatz, (4, 14)),
    Row(races.teleported, ansatz, (2, 6)),
    Row(races.unitary, scrambler, (2, 5, 8)),
    Row(races.equivalent, scrambler, (2, 5, 8)),
    Row(races.equivalent_cliffords, clifford, (3, 10, 100)),
    Row(races.equivalent_unbound, ansatz, (2, 6)),
    Row(races.block_encoding, ansatz, (3, 8)),
    Row(races.truth_table, reversible, (3, 8)),
    Row(races.computes, reversible, (3, 9)),
    Row(races.stabilizers, clifford, (3, 10, 100)),
    Row(races.flows, clifford, (3, 10, 100)),
    Row(races.detectors, clifford, (3, 100)),
    Row(races.evolves, ansatz, (3, 8)),
    Row(races.conserves, ansatz, (3, 8)),
    Row(races.resources, volume, (3, 200)),
]


def chosen(words: list[str]) -> Iterator[Row]:
    """Yield the rows whose names hold any of the words, or all rows."""
    return (row for row in ROWS if not words or any(word in row.name for word in words))
