"""The speed of exact checks: beside the lines of Qiskit that they replace, and from 2 to 200 qubits."""
