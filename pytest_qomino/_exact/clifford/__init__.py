"""Circuits that are Clifford, or nearly so, on Stim's tableaus and Pauli strings."""
