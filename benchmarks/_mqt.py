"""The algorithms of mqt.bench 2.4, in the order that decides which were held out of tuning.

The installed version's own list would not do: each name that it adds or lacks swaps the halves from there on.
"""

from mqt.bench.benchmarks import get_available_benchmark_names

_NAMES = """
    ae bell bmw_quark_cardinality bmw_quark_copula bv cdkm_ripple_carry_adder dj draper_qft_adder
    dynamic_qft full_adder ghz ghz_dynamic graphstate grover half_adder hhl hrs_cumulative_multiplier
    iqpe mlqae modular_adder multiplier qaoa qft qftentangled qnn qpeexact qpeinexact quantum_metropolis
    qwalk randomcircuit rg_qft_multiplier seven_qubit_steane_code shor shors_nine_qubit_code simon
    superdense_coding teleportation vbe_ripple_carry_adder vqe_real_amp vqe_su2 vqe_two_local wstate
"""
ALGORITHMS = _NAMES.split()
INSTALLED = frozenset(get_available_benchmark_names())
