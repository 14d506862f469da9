"""Run a circuit whose qubits are Boolean functions of the input."""
