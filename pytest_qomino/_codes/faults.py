"""Every fault of a circuit, and its *symptom*: the mask of the detectors, then observables, that it flips."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pytest_qomino._circuits.program import IDLING
from pytest_qomino._codes.regions import Regions
from pytest_qomino._core.bits import ones_of
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_FAULT_QUBITS
from pytest_qomino._exact.clifford.notation import Flow, letters_on
from pytest_qomino._exact.steps import Event, Gate

Path = tuple[int, ...]
Moment = Literal["before", "after", "result"]


class Location(NamedTuple):
    """One instruction as its author wrote it, and its lowered steps."""

    path: Path
    wires: Sequence[int]
    steps: Sequence[Gate | Event]


class Fault(NamedTuple):
    """Paulis by wire, before or after an instruction; or, with none, its flipped result."""

    path: Path
    moment: Moment
    paulis: Mapping[int, str]


class NoFaultModel(Exception):
    """Faults cannot be followed through the instruction at `path`. The message says what it is."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(cause)
        self.path = path


class NotClifford(NoFaultModel):
    """A rotation is in the way. It may be owed from an instruction before that at `path`."""


class _Site(NamedTuple):
    """Faults of which any product is one fault. `basis` has the symptoms of X and Z on each wire in turn."""

    path: Path
    moment: Moment
    wires: Sequence[int]
    basis: tuple[int, ...]

    @property
    def symptoms(self) -> list[int]:
        """Of every product. The index says which of the basis it holds."""
        products = [0]
        for symptom in self.basis:
            products += [product ^ symptom for product in products]
        return products


@dataclass(frozen=True, eq=False)
class FaultModel:
    sites: Sequence[_Site]
    num_detectors: int
    num_observables: int

    @classmethod
    def of(
        cls, locations: Sequence[Location], detectors: Sequence[Flow], observables: Sequence[Flow]
    ) -> "FaultModel":
        """Walk the circuit. The parities must be certain without faults."""
        regions = Regions([*detectors, *observables])
        sites = [site for location in reversed(locations) for site in _sites_back_through(location, regions)]
        return cls([site for site in reversed(sites) if any(site.basis)], len(detectors), len(observables))

    @property
    def detectors(self) -> int:
        """The mask of all detectors."""
        return (1 << self.num_detectors) - 1

    def observable(self, index: int) -> int:
        return 1 << self.num_detectors + index

    @cached_property
    def rates(self) -> dict[int, float]:
        """How often each symptom comes, if all sites fail as often, and in each of their ways alike."""
        rates: dict[int, float] = defaultdict(float)
        for symptoms, count in self._spans:
            rate = count / (len(symptoms) - 1)
            for symptom in symptoms:
                rates[symptom] += rate
        rates.pop(0, None)
        return rates

    @cached_property
    def elementary(self) -> set[int]:
        """At each site, the lightest symptoms of which all others are sums: X and Z, say, but not Y."""
        detectors, found = self.detectors, set()
        for symptoms, _ in self._spans:
            span, distinct = {0}, set(symptoms)
            for symptom in sorted(sorted(distinct), key=lambda one: (one & detectors).bit_count()):
                if symptom not in span:
                    found.add(symptom)
                    span.update([symptom ^ other for other in span])
                    if len(span) == len(distinct):
                        break
        return found

    def guarding(self, observable: int) -> int:
        """Return the detectors that elementary faults link with `observable`: as a rule, one basis."""
        reached = waiting = observable
        while waiting:
            neighbours = 0
            for index in ones_of(waiting):
                neighbours |= self._neighbours.get(index, 0)
            waiting = neighbours & self.detectors & ~reached
            reached |= waiting
        return reached & self.detectors

    def faults_with(self, symptoms: Sequence[int]) -> list[Fault]:
        """Return a fault for each symptom, in the circuit's order. Each is on as few qubits as can be."""
        best: dict[int, tuple[int, Fault]] = {}
        wanted = set(symptoms)
        for order, site in enumerate(self.sites):
            products = site.symptoms
            for symptom in wanted.intersection(products):
                for choice in (index for index, product in enumerate(products) if product == symptom):
                    paulis = {} if site.moment == "result" else letters_on(choice, site.wires)
                    if symptom not in best or len(paulis) < len(best[symptom][1].paulis):
                        best[symptom] = order, Fault(site.path, site.moment, paulis)
        return [fault for _, fault in sorted(best.values(), key=lambda pair: pair[0])]

    @cached_property
    def _spans(self) -> list[tuple[list[int], int]]:
        """The symptoms of each site, and how many sites have those."""
        counts = Counter(site.basis for site in self.sites)
        return [(_Site((), "after", (), basis).symptoms, count) for basis, count in counts.items()]

    @cached_property
    def _neighbours(self) -> dict[int, int]:
        neighbours: dict[int, int] = defaultdict(int)
        for symptom in self.elementary:
            for index in ones_of(symptom):
                neighbours[index] |= symptom
        return neighbours


def _holds_a_wide_gate(step: Gate | Event) -> bool:
    """The gates under a condition may amount to Paulis, and still spread a fault from one qubit to others."""
    blocks = getattr(step.operation, "blocks", ()) if isinstance(step, Event) else ()
    return any(len(one.qubits) > 1 and one.name not in IDLING for block in blocks for one in block.data)


def _sites_back_through(location: Location, regions: Regions) -> Iterator[_Site]:
    path, wires, steps = location

    def site(moment: Moment, on: Sequence[int]) -> _Site:
        if len(on) > MAX_FAULT_QUBITS:
            raise NoFaultModel(path, f"acts on over {MAX_FAULT_QUBITS} qubits, and so has too many faults")
        return _Site(path, moment, on, tuple([masks[w] for w in on for masks in (regions.zs, regions.xs)]))

    names = {step.operation.name for step in steps if isinstance(step, Event)}
    if names <= {"measure", "reset"}:
        yield site("after", wires)
    elif any(map(_holds_a_wide_gate, steps)):
        raise NoFaultModel(path, "does more than Pauli gates on a parity of clbits")
    else:  # Each Pauli gate under a condition is an instruction of its own.
        yield from (site("after", [wire]) for wire in wires)
    for step in reversed(steps):
        if isinstance(step, Event) and step.operation.name == "measure":
            yield _Site(path, "result", (), (regions.bits[step.clbits[0]],))
        try:
            uncertain = regions.step_back(step)
        except Unfit:
            uncertain = -1
        if uncertain and isinstance(step, Gate):
            raise NotClifford(path, "is not Clifford")
        if uncertain < 0:
            raise NoFaultModel(path, "does more than Pauli gates on a parity of clbits")
    if "measure" in names:  # Before a gate, a fault is just another one after it.
        yield site("before", wires)
