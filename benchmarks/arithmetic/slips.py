"""One-line slips in 32-bit arithmetic: are they caught, and is their line among the first three suspects?"""

import inspect
import random
import time
from collections import Counter

from tqdm import tqdm

from benchmarks.arithmetic import circuits
from benchmarks.locate.runs import FILE, loaded
from benchmarks.locate.slips import right_lines, slips_in
from pytest_qomino import Computes, UsageError, check
from pytest_qomino._gate_calls.recording import recording

BITS, MODULUS = 32, 2**32 - 2**17 - 61
ADDS = Computes(lambda a, b: {"b": (a + b) % 2**BITS})
JOBS = {
    "ripple_adder": ((BITS,), ADDS),
    "gidney_adder": ((BITS,), ADDS),
    "lookahead_adder": ((BITS,), Computes(lambda a, b: {"total": a + b})),
    "comparator": ((BITS,), Computes(lambda a, b, flag: {"flag": flag ^ (a > b)})),
    "modular_adder": (
        (BITS, MODULUS),
        Computes(lambda a, b: {"b": (a + b) % MODULUS}, where=lambda a, b: a < MODULUS and b < MODULUS),
    ),
}
HELD_OUT = {
    "incrementer": ((BITS,), Computes(lambda a: {"a": (a + 1) % 2**BITS})),
    "adder_without_ancillas": ((BITS,), ADDS),
    "equality": ((BITS,), Computes(lambda a, b, flag: {"flag": flag ^ (a == b)})),
}


def _built(source, name):
    with recording(lambda file: "" if file == FILE else None):
        return getattr(loaded(source), name)(*(JOBS | HELD_OUT)[name][0])


def _is_wrong_by_bits(circuit, expected, rng):
    """A plain simulation of 300 inputs, to confirm a pass by other means."""
    registers = {one.name: one for one in circuit.qregs}
    for _ in range(300):
        values = {
            name: rng.getrandbits(len(registers[name]))
            for name in inspect.signature(expected.function).parameters
        }
        if expected.where is not None and not expected.where(**values):
            continue
        ones = {q for name, value in values.items() for i, q in enumerate(registers[name]) if value >> i & 1}
        signs = 0
        for instruction in circuit.data:
            steps = [instruction]
            if instruction.name == "if_else":
                steps = instruction.operation.blocks[0].data if instruction.clbits[0] in ones else []
            for step in steps:
                *controls, target = step.qubits
                if step.name == "measure":
                    result = {target, step.clbits[0]} if rng.getrandbits(1) else set()
                    signs += bool(result) and target in ones
                    ones = ones - {target, step.clbits[0]} | result
                elif step.name == "cz":
                    signs += ones.issuperset(step.qubits)
                elif step.name != "h" and ones.issuperset(controls):
                    ones ^= {target}
        values |= expected.function(**values)
        right = {q for name, value in values.items() for i, q in enumerate(registers[name]) if value >> i & 1}
        if signs % 2 or ones.difference(circuit.clbits) != right:
            return True
    return False


def run(jobs, count, seed=0):
    source, rng, tally, seconds = inspect.getsource(circuits), random.Random(seed), Counter(), []
    rights = {name: _built(source, name) for name in jobs}
    first_held_out = inspect.getsourcelines(circuits.incrementer)[1]
    slips = [slip for slip in slips_in(source) if (slip.line >= first_held_out) == (jobs is HELD_OUT)]
    waiting = [(slip, name) for slip in slips for name in jobs]
    rng.shuffle(waiting)
    progress = tqdm(total=count, mininterval=10)
    for slip, name in waiting:
        if len(seconds) + tally["passed"] == count:
            break
        if "_circuit(" in slip.text:  # Other registers are another job, and may fill the memory.
            continue
        try:
            circuit = _built(slip.source, name)
        except Exception:  # Python or Qiskit has named the line already.
            continue
        if circuit == rights[name] or circuit.qregs != rights[name].qregs:
            continue
        progress.update()
        try:
            verdict = check(circuit, jobs[name][1])
        except UsageError as error:
            tally["REFUSED"] += 1
            print(name, slip.text, error)
            continue
        if verdict.passed:
            tally["passed"] += 1
            tally["passed with a proof"] += verdict.proved
            tally["MISSED"] += _is_wrong_by_bits(circuit, jobs[name][1], rng)
            continue
        start = time.process_time()
        lines = [int(one.place[1:]) for one in verdict.suspects[:3] if one.place]
        seconds.append(time.process_time() - start)
        is_found = not right_lines(source, slip).isdisjoint(lines)
        if not is_found:
            print(f"{name}, line {slip.line}: {slip.text} (named: {lines})", flush=True)
        tally.update({"caught": 1, "in the first three": is_found, "its very line": slip.line in lines})
        tally.update({f"{name}: caught": 1, f"{name}: in the first three": is_found})
    for what, number in sorted(tally.items()):
        print(f"{number:>4} {what}")
    print(f"Search: median {sorted(seconds)[len(seconds) // 2]:.2f} s, {max(seconds):.2f} s at most.")
