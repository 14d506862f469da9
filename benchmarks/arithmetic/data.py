"""Other people's circuits: multipliers in GF(2^n), and pairs from before and after a T-count optimiser."""

import functools
import gzip

from qiskit import qasm2

from benchmarks.arithmetic.speed import timed
from pytest_qomino import Computes, Equivalent, UsageError, check

MODULI = {16: (16, 5, 3, 2, 0), 32: (32, 7, 5, 3, 1, 0), 128: (128, 7, 2, 1, 0)}


def _product(bits):
    modulus = sum(1 << power for power in MODULI[bits])

    def product(a, b):
        c = 0
        for place in range(bits):
            c ^= a * (b >> place & 1)
            a = (a << 1) ^ modulus * (a >> (bits - 1))
        return {"c": c}

    registers = {name: range(k * bits, (k + 1) * bits) for k, name in enumerate("abc")}
    return Computes(product, registers=registers)


def _report(name, circuit, expected):
    try:
        verdict, seconds = timed(functools.partial(check, circuit, expected))
        print(
            f"{name}: {verdict.outcome} by {verdict.method}, proved: {verdict.proved}, {seconds:.2f} s",
            flush=True,
        )
    except UsageError as error:
        print(f"{name}: refused. {error}", flush=True)


def run(folder):
    for bits in MODULI:
        text = gzip.decompress(
            (folder / "field-multipliers" / f"gf2_{bits}_mult.qasm.gz").read_bytes()
        ).decode()
        _report(f"GF(2^{bits})", qasm2.loads(text), _product(bits))
    for before in sorted((folder / "optimised-pairs").glob("*.before.qasm")):
        after = before.with_name(before.name.replace(".before.", ".after."))
        _report(before.name.partition(".")[0], qasm2.load(after), Equivalent(qasm2.load(before)))
