"""Where a device's errors come from, and what follows from that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_WORDS = {
    "two_qubit_gates": "two-qubit gates",
    "one_qubit_gates": "one-qubit gates",
    "circuit": "your circuit",
    "input": "preparing the input",
    "inverse": "undoing the expected state",
    "final_readout": "the final readout",
}
_ADVICE_ON_GATES = {
    "routing": "routing adds. Let gates join neighbouring qubits, or take a device with more links.",
    "input": "prepare the input. Give a simpler one, or give it as a short circuit.",
    "inverse": (
        "undo the expected state. Keep this check without a backend, and on the device check a Distribution"
        " or an Expectation, which need no inverse."
    ),
}
_MOST = 0.5
_NUM_SHOWN = 4
_NEGLIGIBLE = 0.005


@dataclass(frozen=True, kw_only=True)
class ErrorBudget:
    """What a device's stated errors cost one circuit. Each figure in a mapping is a share of all errors.

    Attributes:
        error_free: The share of shots that meet no error.
        kinds: "two_qubit_gates", "one_qubit_gates", "readout" and "idling". They sum to 1.
        origins: "circuit", "routing", "input", "inverse" and "final_readout". They sum to 1.
        qubits: The device's qubits, the worst first, by their readout, idling and one-qubit gates.
        links: Its pairs of qubits, the worst first, by their two-qubit gates.
        sub_circuits: The parts of the circuit by name, the dearest first, before routing. A gate that is in
            no sub-circuit counts under its own name.
        largest: The dearest kind. If that is a kind of gate, and its dearest origin is "routing", "input" or
            "inverse", that origin.
        part_to_cut: The dearest sub-circuit, if the advice is to cut gates and it has most of those too.
        unmodelled_idling: On a fake device, which leaves it out, the share of shots that waiting may spoil
            on the real one.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import check
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> budget = check(bell, bell, backend="fake_manila", error_budget="always").error_budget
        >>> budget.largest, budget.error_free > 0.9
        ('readout', True)
    """

    error_free: float
    kinds: Mapping[str, float]
    origins: Mapping[str, float]
    qubits: Mapping[int, float]
    links: Mapping[tuple[int, ...], float]
    sub_circuits: Mapping[str, float]
    largest: str
    part_to_cut: str | None = None
    unmodelled_idling: float = 0.0

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"Error budget, for the {1 - self.error_free:.1%} of shots that the stated errors strike:"
        rows: dict[str, Mapping[str, float]] = {
            "by kind": {_WORDS.get(name, name): share for name, share in self.kinds.items()},
            "by origin": {_WORDS.get(name, name): share for name, share in self.origins.items()},
            "worst qubits": {f"q{qubit}": share for qubit, share in self.qubits.items()},
            "worst links": {"-".join(f"q{q}" for q in link): share for link, share in self.links.items()},
            "dearest parts": self.sub_circuits,
        }
        for title, shares in rows.items():
            ranked = sorted(shares.items(), key=lambda pair: -round(pair[1], 9))
            if title != "by origin":
                ranked = ranked[:_NUM_SHOWN]
            if listed := ", ".join(f"{name} {share:.0%}" for name, share in ranked if share >= _NEGLIGIBLE):
                yield f"  {title:<15}{listed}"
        if self.unmodelled_idling >= _NEGLIGIBLE:
            yield f"  On the real device, waiting may spoil {self.unmodelled_idling:.0%} of shots besides."
        yield self._advice()

    def _advice(self) -> str:
        if self.largest == "idling":
            return "Waiting costs most. Shorten the delays and the depth, or try dynamical decoupling."
        if self.largest == "readout":
            of_gates = ", so fewer gates will help little" if self.kinds["readout"] > _MOST else ""
            return f"Readout costs most{of_gates}. Measure fewer qubits, or less often."
        kind = max(self.kinds, key=lambda name: round(self.kinds[name], 9))
        start = f"{_WORDS[kind].capitalize()} cost most, above all those"
        if self.largest in _ADVICE_ON_GATES:
            return f"{start} that {_ADVICE_ON_GATES[self.largest]}"
        first = f", in {self.part_to_cut} first" if self.part_to_cut else ""
        return f"{start} of your circuit. Use fewer{first}."


def as_json(budget: ErrorBudget) -> dict[str, Any]:
    """Return a budget in built-in types."""
    return {
        "error_free": budget.error_free,
        "kinds": dict(budget.kinds),
        "origins": dict(budget.origins),
        "qubits": [{"qubit": qubit, "share": share} for qubit, share in budget.qubits.items()],
        "links": [{"qubits": list(link), "share": share} for link, share in budget.links.items()],
        "sub_circuits": dict(budget.sub_circuits),
        "largest": budget.largest,
        "text": str(budget),
    }
