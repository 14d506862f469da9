"""The mathematics of Hamiltonians and conserved observables, on sums of Pauli strings."""
