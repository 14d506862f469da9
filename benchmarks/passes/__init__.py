"""`Transpiles` on the passes that Qiskit ships, and on slips in those of other libraries."""
