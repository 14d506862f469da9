"""Proofs of 256-bit arithmetic beside Z3, and tests of a wide product beside Qualtran."""

import functools
import random
import resource
import statistics
import time

import z3

from benchmarks.arithmetic import circuits
from pytest_qomino import Computes, check

BITS = 256
PRIME = 2**256 - 2**224 + 2**192 + 2**96 - 1  # That of the curve P-256.
Z3_SECONDS = 30


def timed(function):
    start = time.process_time()
    return function(), time.process_time() - start


def in_the_median(function):
    """Time it five times, unless the first takes over a second: short runs vary by a factor of two."""
    result, seconds = timed(function)
    more = [timed(function)[1] for _ in range(4 if seconds < 1 else 0)]
    return result, statistics.median([seconds, *more])


def _wide(word):
    return z3.ZeroExt(1, word)


def _jobs():
    """Yield a name, a circuit, its expectation, and for Z3 the registers that change and a precondition."""
    adds = Computes(lambda a, b: {"b": (a + b) % 2**BITS})
    yield "ripple adder", circuits.ripple_adder(BITS), adds, lambda a, b: ({"b": a + b}, True)
    yield (
        "carry-lookahead adder",
        circuits.lookahead_adder(BITS),
        Computes(lambda a, b: {"total": a + b}),
        lambda a, b: ({"total": _wide(a) + _wide(b)}, True),
    )
    yield "Gidney's adder", circuits.gidney_adder(BITS), adds, lambda a, b: ({"b": a + b}, True)
    yield (
        "comparator",
        circuits.comparator(BITS),
        Computes(lambda a, b: {"flag": a > b}),
        lambda a, b: ({"flag": z3.If(z3.UGT(a, b), z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))}, True),
    )

    def modular(a, b):
        total = _wide(a) + _wide(b)
        reduced = z3.If(z3.UGE(total, PRIME), total - PRIME, total)
        return {"b": z3.Extract(BITS - 1, 0, reduced)}, z3.And(z3.ULT(a, PRIME), z3.ULT(b, PRIME))

    expected = Computes(lambda a, b: {"b": (a + b) % PRIME}, where=lambda a, b: a < PRIME and b < PRIME)
    yield "modular adder", circuits.modular_adder(BITS, PRIME), expected, modular


def by_z3(circuit, specification):
    """Encode the gates, the ancillas and the sign, and return what Z3 says of a counterexample."""
    registers, false = {one.name: one for one in circuit.qregs}, z3.BoolVal(False)
    words = {name: z3.BitVec(name, BITS) for name in "ab"}

    def bits_of(named):
        return {
            q: z3.Extract(i, i, w) == 1 for name, w in named.items() for i, q in enumerate(registers[name])
        }

    start = dict.fromkeys(circuit.qubits, false) | bits_of(words)
    wires, results, sign = dict(start), {}, false

    def apply(instruction, guards):
        nonlocal sign
        *controls, target = instruction.qubits
        if instruction.name == "cz":
            sign = z3.Xor(sign, z3.And(*guards, wires[controls[0]], wires[target]))
        elif instruction.name == "measure":  # After an H gate, which is passed over.
            result = results[instruction.clbits[0]] = z3.FreshBool()
            sign, wires[target] = z3.Xor(sign, z3.And(result, wires[target])), result
        elif instruction.name == "if_else":
            for inner in instruction.operation.blocks[0].data:
                apply(inner, [results[instruction.clbits[0]]])
        elif instruction.name != "h":
            fires = functools.reduce(z3.And, [*guards, *map(wires.get, controls)] or [z3.BoolVal(True)])
            wires[target] = z3.Xor(wires[target], fires)

    for instruction in circuit.data:
        apply(instruction, [])
    changes, precondition = specification(**words)
    solver = z3.SolverFor("QF_BV")
    solver.set(timeout=1000 * Z3_SECONDS)
    solver.add(precondition, z3.Or(sign, *(wires[q] != bit for q, bit in (start | bits_of(changes)).items())))
    return solver.check()


def proofs():
    check(circuits.ripple_adder(16), Computes(lambda a, b: {"b": (a + b) % 2**16}))  # Imports.
    rows = []
    for name, circuit, expected, specification in _jobs():
        verdict, seconds = in_the_median(functools.partial(check, circuit, expected))
        assert (verdict.outcome, verdict.proved) == ("pass", True)
        rows.append(
            (name, circuit, specification, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        )
    for name, circuit, specification, seconds, kilobytes in rows:
        answer, its_seconds = in_the_median(functools.partial(by_z3, circuit, specification))
        assert answer != z3.sat
        print(
            f"{name}: {circuit.num_qubits} qubits, {seconds:.2f} s, process at {kilobytes >> 10} MB;"
            f" Z3 {answer} after {its_seconds:.1f} s ({its_seconds / seconds:.1f} times)",
            flush=True,
        )


def throughput(bits=16, num_calls=20):
    from qualtran import BloqBuilder
    from qualtran.bloqs.basic_gates import CNOT, Toffoli

    circuit = circuits.multiplier(bits)
    verdict, seconds = timed(lambda: check(circuit, Computes(lambda a, b: {"product": a * b})))
    count = int(verdict.reason.split()[-5].replace(",", ""))
    builder = BloqBuilder()
    wires = [builder.add_register(f"q{index}", 1) for index in range(circuit.num_qubits)]
    for instruction in circuit.data:
        *controls, target = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        if len(controls) == 1:
            wires[controls[0]], wires[target] = builder.add(
                CNOT(), ctrl=wires[controls[0]], target=wires[target]
            )
        else:
            pair, wires[target] = builder.add(
                Toffoli(), ctrl=[wires[c] for c in controls], target=wires[target]
            )
            wires[controls[0]], wires[controls[1]] = pair
    bloq, rng = builder.finalize(**{f"q{index}": wire for index, wire in enumerate(wires)}), random.Random(0)

    def call():
        a, b = rng.getrandbits(bits), rng.getrandbits(bits)
        ends = bloq.call_classically(**{f"q{i}": (a | b << bits) >> i & 1 for i in range(len(wires))})
        assert sum(int(bit) << place for place, bit in enumerate(ends[2 * bits : 4 * bits])) == a * b

    call()
    _, its_seconds = timed(lambda: [call() for _ in range(num_calls)])
    ours, theirs = count / seconds, num_calls / its_seconds
    print(f"{bits} bits: {ours:,.0f} inputs a second; Qualtran {theirs:.1f} ({ours / theirs:,.0f} times)")


def hard_cases():
    """Products by a constant are not known beforehand to be too hard, so these spend the whole budget."""
    for bits in (32, 128):
        factor = random.Random(bits).getrandbits(bits)
        circuit = circuits.constant_multiplier(bits, factor)
        expected = Computes(lambda a, k=factor, n=bits: {"b": a * k % 2**n})
        verdict, seconds = timed(functools.partial(check, circuit, expected))
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"{bits} bits: {verdict.outcome}, {verdict.method}, {seconds:.1f} s, {megabytes} MB")
