"""Snapshots across versions of Qiskit, with a changed gate, and their speed."""
