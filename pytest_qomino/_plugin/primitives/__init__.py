"""The run's part in primitives: ours, and Qiskit's and Aer's own. Each module loads only when needed."""
