"""Reversible arithmetic. The first qubit of a register is its lowest bit."""

from arithmetic.adders import adder, comparator, incrementer, multiplier
from arithmetic.control import controlled
from arithmetic.modular import modular_adder

__all__ = ["adder", "comparator", "controlled", "incrementer", "modular_adder", "multiplier"]
