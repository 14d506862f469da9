"""How badly a Clifford circuit breaks some flows, quickly enough to ask of thousands of edits.

As in `Regions`, all flows go back from the end at once, each as a bit of a mask. This gives no verdict.
"""

import functools
from collections.abc import Collection, Iterator, Sequence

import stim

from pytest_qomino._codes.regions import Regions
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.conditions import feed_forward
from pytest_qomino._exact.clifford.gates import inverse_tableau
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._exact.steps import Event, Gate

Kind = tuple[tuple[str, int, int], ...]
"""The way back through a gate: H, S, CX, M or R, each with the places of its operands.

A Pauli under a condition is X or Z, its place, and a clbit's number. X1 and Z1 are those that always act.
"""

Call = tuple[Kind, tuple[int, ...]]
"""Clbits are numbered on from the last wire."""

RESET: Kind = (("R", 0, 0),)


def calls_of(step: Gate | Event, num_wires: int) -> Iterator[Call]:
    """Raise `Unfit` for what is neither Clifford nor Pauli gates on a parity of clbits."""
    if isinstance(step, Gate):
        if (inverse := inverse_tableau(step)) is None:
            raise Unfit
        yield _kind_of(str(inverse.to_circuit())), step.wires
    elif step.operation.name == "measure":
        yield (("M", 0, 1),), (step.wires[0], num_wires + step.clbits[0])
    elif step.operation.name == "reset":
        yield RESET, step.wires
    elif isinstance(corrections := feed_forward(step), list):
        for parity, paulis in corrections:
            clbits = [num_wires + bit for bit in parity.bits if isinstance(bit, int)]
            if len(clbits) < len(parity.bits):
                raise Unfit
            for wire, letter in paulis.items():
                parts = "XZ" if letter == "Y" else letter
                kind = [(part, 0, clbit) for part in parts for clbit in clbits]
                kind += [(f"{part}1", 0, 0) for part in parts if parity.constant]
                yield tuple(kind), (wire,)
    else:
        raise Unfit


def kind_named(name: str) -> Kind:
    """Return the kind of the gate that has this name in Stim."""
    return _kind_of(str(stim.Tableau.from_named_gate(name).inverse().to_circuit()))


@functools.lru_cache(maxsize=1024)
def _kind_of(circuit: str) -> Kind:
    """`circuit` is Stim's text for the gate's inverse, in H, S and CX."""
    parts: list[tuple[str, int, int]] = []
    for instruction in stim.Circuit(circuit):
        assert isinstance(instruction, stim.CircuitInstruction)
        for group in instruction.target_groups():
            part = instruction.name, group[0].value, group[-1].value
            if part[0] == "H" and parts[-1:] == [part]:
                parts.pop()
            else:
                parts.append(part)
    return tuple(parts)


class Breaches:
    """The wires that are no `inputs` start in 0."""

    def __init__(
        self, flows: Sequence[Flow], inputs: Collection[int], num_wires: int, num_clbits: int
    ) -> None:
        ends = Regions(flows)
        starts = Regions([Flow({}, flow.before) for flow in flows])
        self._xs = [ends.xs[wire] for wire in range(num_wires)]
        self._zs = [ends.zs[wire] for wire in range(num_wires)] + [ends.bits[k] for k in range(num_clbits)]
        self._signs = sum(flow.is_negative << index for index, flow in enumerate(flows))
        self._inputs = [(wire, starts.xs[wire], starts.zs[wire]) for wire in inputs]
        self._zeros = sorted(set(range(num_wires)).difference(inputs))

    def count(self, calls: Sequence[Call]) -> int:
        """Count the flows that fail, and each place where one turns random or starts as another Pauli.

        To read a clbit that nothing wrote counts too, or to drop all measurements would mend any detector.
        """
        xs, zs, signs, breaches = list(self._xs), list(self._zs), self._signs, []
        for kind, operands in reversed(calls):
            for name, first, second in kind:
                wire = operands[first]
                x, z = xs[wire], zs[wire]
                if name == "CX":
                    target = operands[second]
                    signs ^= x & zs[target] & ~(xs[target] ^ z)
                    xs[target] ^= x
                    zs[wire] ^= zs[target]
                elif name == "H":
                    xs[wire], zs[wire], signs = z, x, signs ^ x & z
                elif name == "M":
                    zs[wire] ^= zs[operands[second]]
                    zs[operands[second]] = 0
                    breaches.append(x)
                elif name == "R":
                    xs[wire] = zs[wire] = 0
                    breaches.append(x)
                elif name == "S":
                    zs[wire], signs = z ^ x, signs ^ x & z
                elif name in ("X", "Z"):
                    zs[second] ^= z if name == "X" else x
                else:
                    signs ^= z if name == "X1" else x
        breaches += [xs[wire] for wire in self._zeros] + zs[len(xs) :]
        breaches += [(xs[wire] ^ x) | (zs[wire] ^ z) for wire, x, z in self._inputs]
        count, failing = 0, signs
        for mask in filter(None, breaches):
            count, failing = count + mask.bit_count(), failing | mask
        return count + failing.bit_count()
