"""Arithmetic as people write it. Every gate call is on a line of its own, so that a slip has one place."""

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister


def _circuit(**widths):
    registers = [QuantumRegister(width, name) for name, width in widths.items()]
    return QuantumCircuit(*registers), *registers


def _carries_up(circuit, a, b, chain):
    for i in range(len(a)):
        circuit.cx(a[i], b[i])
        circuit.cx(a[i], chain[i])
        circuit.ccx(chain[i], b[i], a[i])


def _add(circuit, a, b, zero, carry_out):
    """Add `a` to `b`, by the method of Cuccaro, Draper, Kutin and Moulton."""
    chain = [zero, *a]
    _carries_up(circuit, a, b, chain)
    if carry_out is not None:
        circuit.cx(a[-1], carry_out)
    for i in reversed(range(len(a))):
        circuit.ccx(chain[i], b[i], a[i])
        circuit.cx(a[i], chain[i])
        circuit.cx(chain[i], b[i])


def _flip_if_greater(circuit, a, b, zero, flag):
    chain = [zero, *a]
    circuit.x(b)
    _carries_up(circuit, a, b, chain)
    circuit.cx(a[-1], flag)
    for i in reversed(range(len(a))):
        circuit.ccx(chain[i], b[i], a[i])
        circuit.cx(a[i], chain[i])
        circuit.cx(a[i], b[i])
    circuit.x(b)


def ripple_adder(n):
    circuit, a, b, zero = _circuit(a=n, b=n, zero=1)
    _add(circuit, a, b, zero[0], None)
    return circuit


def comparator(n):
    """Flip `flag` if a > b."""
    circuit, a, b, flag, zero = _circuit(a=n, b=n, flag=1, zero=1)
    _flip_if_greater(circuit, a, b, zero[0], flag[0])
    return circuit


def modular_adder(n, modulus):
    """Add `a` to `b` modulo `modulus`, for values below it."""
    circuit, a, b, constant, flag, zero = _circuit(a=n, b=n, constant=n, flag=1, zero=1)
    ones = [constant[i] for i in range(n) if modulus >> i & 1]
    complement = [constant[i] for i in range(n) if -modulus >> i & 1]
    _add(circuit, a, b, zero[0], flag[0])
    circuit.x(complement)
    _add(circuit, constant, b, zero[0], flag[0])
    circuit.x(complement)
    circuit.x(flag)
    circuit.cx(flag[0], ones)
    _add(circuit, constant, b, zero[0], None)
    circuit.cx(flag[0], ones)
    circuit.x(flag)
    _flip_if_greater(circuit, a, b, zero[0], flag[0])
    return circuit


def gidney_adder(n):
    """Add `a` to `b`, and measure the carries away."""
    circuit, a, b, carry = _circuit(a=n, b=n, carry=n - 1)
    circuit.add_register(results := ClassicalRegister(n - 1, "results"))
    for i in range(n - 1):
        if i:
            circuit.cx(carry[i - 1], a[i])
            circuit.cx(carry[i - 1], b[i])
        circuit.ccx(a[i], b[i], carry[i])
        if i:
            circuit.cx(carry[i - 1], carry[i])
    circuit.cx(carry[n - 2], b[n - 1])
    circuit.cx(a[n - 1], b[n - 1])
    for i in reversed(range(n - 1)):
        if i:
            circuit.cx(carry[i - 1], carry[i])
        circuit.h(carry[i])
        circuit.measure(carry[i], results[i])
        with circuit.if_test((results[i], 1)):
            circuit.x(carry[i])
            circuit.cz(a[i], b[i])
        if i:
            circuit.cx(carry[i - 1], a[i])
        circuit.cx(a[i], b[i])
    return circuit


def lookahead_adder(n):
    """Write a + b into `total` in logarithmic depth, after Draper, Kutin, Rains and Svore."""
    levels = n.bit_length() - 1
    spans = [(t, m) for t in range(1, levels) for m in range(1, n >> t)]
    circuit, a, b, total, spare = _circuit(a=n, b=n, total=n + 1, spare=len(spans))
    propagates = {(0, i): b[i] for i in range(n)} | dict(zip(spans, spare, strict=True))
    for i in range(n):
        circuit.ccx(a[i], b[i], total[i + 1])
        circuit.cx(a[i], b[i])
    for t, m in spans:
        circuit.ccx(propagates[t - 1, 2 * m], propagates[t - 1, 2 * m + 1], propagates[t, m])
    for t in range(1, levels + 1):
        for m in range(n >> t):
            circuit.ccx(total[(m << t) + 2 ** (t - 1)], propagates[t - 1, 2 * m + 1], total[(m + 1) << t])
    for t in range(levels, 0, -1):
        for m in range(1, ((n - 2 ** (t - 1)) >> t) + 1):
            circuit.ccx(total[m << t], propagates[t - 1, 2 * m], total[(m << t) + 2 ** (t - 1)])
    for t, m in reversed(spans):
        circuit.ccx(propagates[t - 1, 2 * m], propagates[t - 1, 2 * m + 1], propagates[t, m])
    for i in range(n):
        circuit.cx(b[i], total[i])
        circuit.cx(a[i], b[i])
    return circuit


def multiplier(n):
    """Write a * b into `product`, one row at a time."""
    circuit, a, b, product, row, zero = _circuit(a=n, b=n, product=2 * n, row=n, zero=1)
    for j in range(n):
        for i in range(n):
            circuit.ccx(a[i], b[j], row[i])
        _add(circuit, row, product[j : j + n], zero[0], product[j + n])
        for i in range(n):
            circuit.ccx(a[i], b[j], row[i])
    return circuit


def constant_multiplier(n, factor):
    """Add `a` times a constant to `b`."""
    circuit, a, b, zero = _circuit(a=n, b=n, zero=1)
    for j in range(n):
        if factor >> j & 1:
            _add(circuit, a[: n - j], b[j:], zero[0], None)
    return circuit


def incrementer(n):
    """Add 1 to `a`, with a ladder of ancillas."""
    circuit, a, ladder = _circuit(a=n, ladder=n - 1)
    circuit.cx(a[0], ladder[0])
    for i in range(1, n - 1):
        circuit.ccx(ladder[i - 1], a[i], ladder[i])
    for i in reversed(range(1, n - 1)):
        circuit.cx(ladder[i], a[i + 1])
        circuit.ccx(ladder[i - 1], a[i], ladder[i])
    circuit.cx(ladder[0], a[1])
    circuit.cx(a[0], ladder[0])
    circuit.x(a[0])
    return circuit


def adder_without_ancillas(n):
    """Add `a` to `b`, by the method of Takahashi, Tani and Kunihiro."""
    circuit, a, b = _circuit(a=n, b=n)
    for i in range(1, n):
        circuit.cx(a[i], b[i])
    for i in reversed(range(1, n - 1)):
        circuit.cx(a[i], a[i + 1])
    for i in range(n - 1):
        circuit.ccx(a[i], b[i], a[i + 1])
    for i in reversed(range(1, n)):
        circuit.cx(a[i], b[i])
        circuit.ccx(a[i - 1], b[i - 1], a[i])
    for i in range(1, n - 1):
        circuit.cx(a[i], a[i + 1])
    for i in range(n):
        circuit.cx(a[i], b[i])
    return circuit


def equality(n):
    """Flip `flag` if a = b."""
    circuit, a, b, flag, ladder = _circuit(a=n, b=n, flag=1, ladder=n)
    for i in range(n):
        circuit.cx(a[i], b[i])
        circuit.x(b[i])
    circuit.cx(b[0], ladder[0])
    for i in range(1, n):
        circuit.ccx(ladder[i - 1], b[i], ladder[i])
    circuit.cx(ladder[n - 1], flag[0])
    for i in reversed(range(1, n)):
        circuit.ccx(ladder[i - 1], b[i], ladder[i])
    circuit.cx(b[0], ladder[0])
    for i in range(n):
        circuit.x(b[i])
        circuit.cx(a[i], b[i])
    return circuit
