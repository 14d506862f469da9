"""Which qubits or clbits an expectation describes. Every kind asks here, and none decides for itself.

1. `qubits=` names qubits, however they are measured. `clbits=` names clbits.
2. Without either, an expectation describes what the circuit measures, in the order of the clbits. If the
   circuit measures nothing, or the expectation is as wide as the circuit, it describes all qubits.
3. Where that leaves two readings, it is refused with both, and with the argument that says each.

"Which bits are meant" in `docs/reference/checks.md` states this for users.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.qubit_names import keys_in_name_order
from pytest_qomino._core.bits import ones_of
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._exact.outcomes import Readout


class _Reading(NamedTuple):
    """One meaning in words, and the argument that says it."""

    meaning: str
    argument: str


@dataclass(frozen=True, eq=False)
class Described:
    """The rule, for one program. In every answer the first wire or clbit is the rightmost bit.

    Attributes:
        qubits, clbits: What the user named, if anything.
        left_out: Qubits that the expectation treats apart, such as ancillas and post-selected qubits.
        role: The name of a reference circuit, about which the user cannot name bits. None for the program.
    """

    program: Program
    qubits: tuple[int, ...] | None = None
    clbits: tuple[int, ...] | None = None
    left_out: Collection[int] = ()
    role: str | None = None

    @property
    def width(self) -> int:
        """How many qubits an expectation describes if it states no width itself."""
        return len(self.qubits or self.clbits or self._measured or self._all_qubits)

    @property
    def measured_wires(self) -> list[int]:
        """The wires that the named clbits, or else all, read at the end. They are in no set order."""
        return [wire for clbit, wire in self._measured.items() if self.clbits is None or clbit in self.clbits]

    def wires(self, width: int, subject: str) -> list[int]:
        """Return the wires that a state of `width` qubits is about. `subject` says so in a message."""
        if self.qubits is not None or self.clbits is not None:
            return self._named_wires(width, subject)
        measured = list(self._measured.values())
        if width == len(measured):
            self._refuse_order_by_names()
            return measured
        self._refuse_measured_and_reset(width)
        if width != len(self._all_qubits):
            raise UsageError(f"{subject}, but {self._what_there_is()}")
        self._refuse_partly_measured()
        return self._wires_of(self._all_qubits)

    def observed_wires(self, width: int, placed: Callable[[list[int]], object]) -> list[int]:
        """Return the wires of an observable. `placed` puts it on wires, to tell if two readings differ.

        Unlike a state, it may have been through `apply_layout()`, and is then on the device's qubits.
        """
        program, subject = self.program, f"The observable acts on {plural(width, 'qubit')}"
        is_named = self.qubits is not None or self.clbits is not None or bool(self.left_out)
        if is_named or width != program.source.num_qubits or program.outputs == tuple(range(width)):
            return self.wires(width, subject)
        laid_out = list(range(width))
        if width != program.num_qubits:
            return laid_out
        wires = self.wires(width, subject)
        if placed(wires) != placed(laid_out):
            raise self._two_readings(
                "The circuit is transpiled and as wide as before, so the observable",
                self._on_qubits("be on the qubits from before", wires),
                self._on_qubits("have been through apply_layout()", laid_out),
            )
        return wires

    def numbered_qubits(self, numbers: Collection[int], subject: str) -> list[int]:
        """Return the qubit that each number stands for, where an expectation names qubits by `numbers`."""
        qubits, owner = list(range(self.program.num_qubits)), "the circuit has"
        if self.qubits is not None or self.clbits is not None:
            qubits = self.program.qubits_ending_on(self._named_wires(self.width, subject))
            owner = "it counts only those that qubits= or clbits= names:"
        for number in numbers:
            if number >= len(qubits):
                raise UsageError(
                    f"{subject} names qubit {number}, but {owner} {plural(len(qubits), 'qubit')}. They count"
                    " from 0."
                )
            if qubits[number] in self.left_out:
                raise UsageError(f"{subject} names qubit {number}, whose bit is given. Leave it out.")
        return qubits

    def numbered_clbits(self, numbers: Collection[int], subject: str) -> list[int]:
        """Return the clbit that each number stands for. Negative `numbers` count from the last."""
        clbits, owner = self.program.declared_clbits, "the circuit has"
        if self.clbits is not None:
            clbits, owner = list(self.clbits), "it counts only those that clbits= names:"
        for number in numbers:
            if not -len(clbits) <= number < len(clbits):
                raise UsageError(
                    f"{subject} names clbit {number}, but {owner} {plural(len(clbits), 'clbit')}. They count"
                    " from 0."
                )
        return clbits

    def ends(self, ancillas: Collection[int] = ()) -> list[int]:
        """Return the wire that holds each qubit's output, for an operator on all qubits but `ancillas`.

        Its input is in the order of the qubits and its output as for a state, so crossed measurements swap.
        """
        ends = list(self.program.outputs)
        if self.qubits is not None:
            return ends
        operator = replace(self, left_out=ancillas)
        qubits = operator._all_qubits
        wires = operator.wires(len(qubits), f"The operator acts on {plural(len(qubits), 'qubit')}")
        if sorted(wires) != sorted(self._wires_of(qubits)):
            if self.clbits is not None:
                raise UsageError(
                    f"clbits={shown(list(self.clbits))} must read the operator's own qubits, {shown(qubits)}."
                    " Name their clbits, or use qubits=."
                )
            return ends
        if self.clbits is None:
            operator._refuse_moved_ancilla()
        for qubit, wire in zip(qubits, wires, strict=True):
            ends[qubit] = wire
        return ends

    def outcome(self, width: int | None, ones: int = 0) -> Readout:
        """Return where an outcome's bits come from. Integers state no `width`; `ones` is their bitwise or."""
        program = self.program
        subject = f"The outcomes have {plural(width or 0, 'bit')}"
        if self.left_out or self.qubits is not None or (self.clbits is None and not program.written):
            return Readout(dict(enumerate(self.wires(width or self.width, subject))), {})
        if self.clbits is not None:
            if width not in (None, len(self.clbits)):
                raise UsageError(f"{subject}, but clbits= names {len(self.clbits)}. Name one clbit for each.")
            return self._readout(self.clbits)
        registers, declared = self._written_registers, program.declared_clbits
        if width is None:
            return self._readout(self._clbits_of_integers(ones))
        # Each of these holds the next, so two of one width are the same.
        for clbits in (declared, registers, sorted(program.written)):
            if len(clbits) == width:
                return self._readout(clbits)
        raise UsageError(
            f"{subject}, but the circuit gives {len(registers)}{self._register_names()}. Write outcomes of"
            " that length, or choose with clbits=[...] or qubits=[...]."
        )

    def output(self, width: int | None, ones: int = 0) -> Readout:
        """Return where a function's result comes from: as `outcome`, but of the measured bits alone."""
        if self.qubits is not None or self.clbits is not None:
            return self.outcome(None)
        written = sorted(self.program.written)
        at_end = list(self._measured.values()) or self._wires_of(self._all_qubits)

        def fits(count: int) -> bool:
            return count == width if width is not None else not ones >> count

        if len(written) > len(self._measured) and fits(len(written)):
            if fits(len(at_end)) and written != list(self.program.measured_before_resets):
                raise self._two_readings(
                    "The circuit goes on after a measurement, so the output",
                    self._on_clbits("be what was measured", written),
                    self._on_qubits("be what the qubits hold at the end", at_end, argument="outputs"),
                )
            return self._readout(written)
        self._refuse_order_by_names(argument="outputs")
        return Readout(dict(enumerate(at_end)), {})

    def paired_clbits(self, reference: Program) -> dict[int, int]:
        """Return the program's clbit for each clbit of a reference circuit that is compared."""
        program, declared = self.program, reference.declared_clbits
        if self.clbits is None:
            self._refuse_other_keys(reference)
            written = reference.written | program.written if reference.written else frozenset()
            return {clbit: clbit for clbit in declared if clbit in written}
        if len(self.clbits) == len(declared):
            return dict(zip(declared, self.clbits, strict=True))
        if declared == program.declared_clbits:
            return {clbit: clbit for clbit in self.clbits}
        raise UsageError(
            f"The reference has {plural(len(declared), 'clbit')}, but clbits= names {len(self.clbits)}. Name"
            " one clbit of the circuit for each."
        )

    @property
    def _all_qubits(self) -> list[int]:
        return [qubit for qubit in range(self.program.num_qubits) if qubit not in self.left_out]

    @property
    def _measured(self) -> dict[int, int]:
        """The wire that each clbit reads at the end, but for the qubits that are left out."""
        program, apart = self.program, set(self._wires_of(self.left_out))
        return {
            clbit: wire
            for clbit, wire in program.final_measurements.items()
            if clbit in program.written and wire not in apart
        }

    @property
    def _written_registers(self) -> list[int]:
        """The clbits of every register that is written at all, and written clbits outside any."""
        source, written = self.program.source, self.program.written
        clbits = set(written)
        for register in source.cregs:
            members = {source.find_bit(clbit).index for clbit in register}
            if members & written:
                clbits |= members
        return sorted(clbits)

    def _wires_of(self, qubits: Collection[int]) -> list[int]:
        return [self.program.outputs[qubit] for qubit in qubits]

    def _readout(self, clbits: Sequence[int]) -> Readout:
        final = self.program.final_measurements
        return Readout(
            wires={place: final[clbit] for place, clbit in enumerate(clbits) if clbit in final},
            clbits={place: clbit for place, clbit in enumerate(clbits) if clbit not in final},
        )

    def _named_wires(self, width: int, subject: str) -> list[int]:
        if self.qubits is not None:
            if width != len(self.qubits):
                raise UsageError(f"{subject}, but qubits= names {len(self.qubits)}. Name one qubit for each.")
            return self._wires_of(self.qubits)
        assert self.clbits is not None
        if width != len(self.clbits):
            raise UsageError(f"{subject}, but clbits= names {len(self.clbits)}. Name one clbit for each.")
        measured = self._measured
        for clbit in self.clbits:
            if clbit in measured:
                continue
            if clbit in self.program.final_measurements:
                raise UsageError(
                    f"clbits names clbit {clbit}, which reads an ancilla or a given qubit. Leave it out."
                )
            raise UsageError(
                f"clbits names clbit {clbit}, which no measurement at the circuit's end writes, so it stands"
                " for no qubit. Name qubits with qubits=[...], or expect a Distribution of the clbits."
            )
        return [measured[clbit] for clbit in self.clbits]

    def _clbits_of_integers(self, ones: int) -> list[int]:
        """An integer does not show whether it counts the registers that are never written."""
        registers, declared = self._written_registers, self.program.declared_clbits
        places = list(ones_of(ones))
        if ones >> len(declared) or not {declared[place] for place in places} <= set(registers):
            return registers
        if ones >> len(registers):
            return declared
        if any(registers[place] != declared[place] for place in places):
            raise self._two_readings(
                "A register is never written, so an integer",
                self._on_clbits("leave it out", registers),
                self._on_clbits("count it, as Qiskit's int_outcomes() does", declared),
            )
        return registers

    def _refuse_partly_measured(self) -> None:
        """All qubits are described in their own order. The few measurements must not say otherwise."""
        measured, wires = self._measured, self._wires_of(self._all_qubits)
        if not measured or not set(measured.values()) <= set(wires):
            return  # Measurements of a device's spare qubits were added after the layout, in its order.
        is_crossed = list(measured.values()) != [wire for wire in wires if wire in measured.values()]
        apart = self.program.final_measurements.keys() - measured.keys()
        if is_crossed or len(set(self._written_registers) - apart) == len(wires):
            raise self._two_readings(
                f"The circuit ends by measuring only {len(measured)} of these {len(wires)} qubits, into the"
                f" clbits {shown(list(measured))}, so the expectation",
                self._on_qubits("be about the qubits", wires),
                _Reading("be about the clbits", "measure the others at the end too, or use Distribution"),
            )

    def _refuse_measured_and_reset(self, width: int) -> None:
        """What is reset after its measurement is 0 whatever the circuit did before."""
        program, apart = self.program, set(self._wires_of(self.left_out))
        last = {clbit: wire for clbit, wire in program.measured_before_resets.items() if wire not in apart}
        if len(last) == width and len(last) > len(self._measured):
            raise self._two_readings(
                "The circuit resets qubits after it has measured them, so the expectation",
                self._on_qubits("be about the qubits after that", list(last.values())),
                _Reading("be about what was measured", "leave the resets out, or use Distribution"),
            )

    def _refuse_moved_ancilla(self) -> None:
        program = self.program
        measured = list(program.final_measurements.values())
        if sorted(measured) != sorted(program.outputs):
            return
        for qubit in self.left_out:
            if measured[qubit] != program.outputs[qubit]:
                raise self._two_readings(
                    f"The ancilla {qubit} is measured into another qubit's clbit, which",
                    _Reading("stand for a swap", "write the swap as a gate"),
                    self._on_qubits("mean nothing", self._wires_of(self._all_qubits)),
                )

    def _refuse_order_by_names(self, argument: str = "qubits") -> None:
        if (by_qubit := self._clbits_if_keys_are_crossed()) is not None:
            measured = self._measured
            raise self._two_readings(
                "The names of the measurements sort in another order than their qubits, so the bits",
                self._on_qubits("follow the qubits", [measured[clbit] for clbit in by_qubit], argument),
                self._on_clbits("follow the names", list(measured)),
            )

    def _refuse_other_keys(self, reference: Program) -> None:
        own, other = keys_in_name_order(self.program.source), keys_in_name_order(reference.source)
        if not reference.written or list(own) == list(other):
            return
        if any(Described(side)._clbits_if_keys_are_crossed() for side in (self.program, reference)):
            raise UsageError(
                "The circuit and the reference name their measurements differently, so clbits could be paired"
                " in the order of the names or in that of the qubits. Use the same names, or list the"
                " circuit's in clbits=[...], in the order of the reference's clbits."
            )

    def _clbits_if_keys_are_crossed(self) -> list[int] | None:
        """Return the final clbits with the keys in their qubits' order, if the names sort otherwise."""
        measured = self._measured
        keys = [
            [clbit for clbit in clbits if clbit in measured]
            for clbits in keys_in_name_order(self.program.source).values()
        ]
        keys = sorted(filter(None, keys), key=lambda clbits: min(measured[clbit] for clbit in clbits))
        by_qubit = [clbit for clbits in keys for clbit in clbits]
        return None if by_qubit == sorted(by_qubit) else by_qubit

    def _on_qubits(self, meaning: str, wires: Sequence[int], argument: str = "qubits") -> _Reading:
        return _Reading(meaning, f"{argument}={self.program.qubits_ending_on(wires)}")

    def _on_clbits(self, meaning: str, clbits: Sequence[int]) -> _Reading:
        return _Reading(meaning, f"clbits={list(clbits)}")

    def _two_readings(self, subject: str, first: _Reading, second: _Reading) -> UsageError:
        both = f"{subject} could {first.meaning}, or {second.meaning}."
        if self.role is not None:
            return UsageError(f"{self.role} has two readings. {both} Give it without its measurements.")
        return UsageError(f"{both} For the first: {first.argument}. For the second: {second.argument}.")

    def _what_there_is(self) -> str:
        program = self.program
        text = f"the circuit has {len(self._all_qubits)}"
        if self.left_out:
            text += " others"
        if program.is_transpiled:
            text += f" (before it was laid out on {program.source.num_qubits})"
        if self._measured:
            text += f", and measures {len(self._measured)} at its end"
        text += ". Describe all its qubits, or say which with qubits=[...]."
        if program.written.difference(program.final_measurements):
            text += " For bits measured in mid-circuit use Distribution({...})."
        return text

    def _register_names(self) -> str:
        source = self.program.source
        names = list(keys_in_name_order(source)) or [register.name for register in source.cregs]
        return f", in the registers {shown(names)}" if len(names) > 1 else ""
