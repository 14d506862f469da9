"""Puts an experiment into a device's gates, and onto its qubits."""
