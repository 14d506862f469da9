"""Samplers of a fake device's noise: statevector trajectories, and Stim for wide Clifford circuits."""
