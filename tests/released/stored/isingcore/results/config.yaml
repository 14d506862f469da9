format_version: 1
benchmark:
  custom: ../tests.csv
  library: null
problem:
  name: WAOr_Budget
  params:
    effectiveness: rate
    cost: time
    budget: 50
  ising_params:
    scaling: true
    force_calc: false
    load_save_path: ../cache
solvers:
- name: BruteForce
  params: {}
  run_params:
    seed: 5
- name: GA
  params: {}
  run_params:
    num_runs: 2
    seed: 5
results:
  save_path: .
  convergence_curve: []
  performance_comparison: false
