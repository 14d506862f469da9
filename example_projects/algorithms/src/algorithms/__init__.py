"""Textbook quantum algorithms. Qubit 0 is the rightmost bit."""

from algorithms.ansatz import qaoa_layer
from algorithms.combination import combine
from algorithms.correction import correct, encode
from algorithms.entanglement import ghz
from algorithms.evolution import trotter, xxz_chain
from algorithms.fourier import qft
from algorithms.search import grover
from algorithms.surface_code import surface_memory
from algorithms.teleportation import teleport

__all__ = [
    "combine",
    "correct",
    "encode",
    "ghz",
    "grover",
    "qaoa_layer",
    "qft",
    "surface_memory",
    "teleport",
    "trotter",
    "xxz_chain",
]
