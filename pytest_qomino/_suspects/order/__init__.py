"""Find out whether only the order of qubits or of measured bits is wrong. `search.py` is the way in."""
