"""A check as the laws see it: a circuit, and a way to ask about it wherever its bits have moved."""

from collections.abc import Callable
from dataclasses import dataclass, field

from qiskit import QuantumCircuit


@dataclass(frozen=True)
class Places:
    """Where the example's own qubits and clbits now stand. Every other bit starts and ends in 0.

    Attributes:
        has_ancillas: Whether the circuit uses the added qubits, and so needs them to start in 0.
    """

    qubits: tuple[int, ...]
    num_qubits: int
    clbits: tuple[int, ...]
    num_clbits: int
    has_ancillas: bool = False

    @classmethod
    def of(cls, circuit):
        return cls(
            qubits=tuple(range(circuit.num_qubits)),
            num_qubits=circuit.num_qubits,
            clbits=tuple(range(circuit.num_clbits)),
            num_clbits=circuit.num_clbits,
        )

    @property
    def added(self):
        return [qubit for qubit in range(self.num_qubits) if qubit not in self.qubits]

    @property
    def named(self):
        """The value for `qubits=`. It is None while the default means the example's qubits."""
        return list(self.qubits) if self.added else None

    def at(self, qubits):
        return [self.qubits[qubit] for qubit in qubits]

    def outcome(self, value):
        """Return the bitstring of all clbits in which the example's own hold `value`."""
        number = sum((value >> bit & 1) << place for bit, place in enumerate(self.clbits))
        return format(number, f"0{self.num_clbits}b")

    def label(self, own):
        """Return the label of all qubits in which the example's own have the label `own`."""
        letters = dict(zip(self.qubits, reversed(own), strict=True))
        return "".join(letters.get(qubit, "0") for qubit in reversed(range(self.num_qubits)))

    def with_all_clbits(self, reference):
        wider = QuantumCircuit(reference.num_qubits, self.num_clbits)
        return wider.compose(reference, clbits=self.clbits)


@dataclass(frozen=True)
class Example:
    """What a kind draws.

    Attributes:
        circuit: A right circuit.
        error: How far a circuit is from right, worked out with none of our code. It is 0 for a right one.
        ask: From `Places` to the arguments of the check: `expected`, and any others.
    """

    circuit: QuantumCircuit
    error: Callable[[QuantumCircuit], float]
    ask: Callable[[Places], dict]


@dataclass(frozen=True)
class Subject:
    """An example's circuit on its way through the changes.

    Attributes:
        circuit: A `QuantumCircuit`, until a change gives it another form.
        padded_width: The width to which a change may pad it.
        arguments: Those that changes add to the check, such as `parameters` and `backend`.
        is_noisy: Whether a right circuit may get `noise`.
        way: How the check is run, if not by a call in this process.
        reads_only_clbits: Whether the expectation says nothing of qubits, so that a layout may be lost.
    """

    circuit: object
    places: Places
    reads_only_clbits: bool
    padded_width: int
    arguments: dict = field(default_factory=dict)
    is_noisy: bool = False
    way: str | None = None
