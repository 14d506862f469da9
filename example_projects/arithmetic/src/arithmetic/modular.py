"""Addition modulo a constant."""

from qiskit import AncillaRegister, QuantumCircuit, QuantumRegister

from arithmetic.adders import adder, comparator


def modular_adder(modulus: int) -> QuantumCircuit:
    """Take (a, b) to (a, a + b modulo `modulus`), for a and b below it. All ancillas start and end in 0."""
    num_bits = modulus.bit_length()
    a, b = QuantumRegister(num_bits, "a"), QuantumRegister(num_bits, "b")
    constant, spare = AncillaRegister(num_bits + 1, "constant"), AncillaRegister(3, "spare")
    circuit = QuantumCircuit(a, b, constant, spare)
    top, is_small, carry = spare
    add, total = adder(num_bits + 1), [*b, top]
    ones = [qubit for place, qubit in enumerate(constant) if modulus >> place & 1]

    circuit.compose(add, [*a, is_small, *total, carry], inplace=True)  # is_small is still 0.
    circuit.x(ones)
    circuit.compose(add.inverse(), [*constant, *total, carry], inplace=True)
    circuit.x(ones)
    circuit.cx(top, is_small)  # The sum was below the modulus, so add that back.
    circuit.cx(is_small, ones)
    circuit.compose(add, [*constant, *total, carry], inplace=True)
    circuit.cx(is_small, ones)
    circuit.x(is_small)  # The sum has wrapped round exactly if it is now below a.
    circuit.compose(comparator(num_bits), [*b, *a, is_small, carry], inplace=True)
    return circuit
