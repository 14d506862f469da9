"""The transpiler's stages other than layout and routing.

Qiskit's presets load every installed plugin, and so import qiskit-ibm-runtime, which takes longer than the
rest of a first check. So the usual levels, 0 and 1, are put together here from the same passes.
"""

from typing import Any

from qiskit.passmanager import DoWhileController
from qiskit.transpiler import PassManager, PassManagerConfig, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import (
    ContractIdleWiresInControlFlow,
    FixedPoint,
    InverseCancellation,
    Optimize1qGatesDecomposition,
    Size,
)
from qiskit.transpiler.preset_passmanagers import builtin_plugins

from pytest_qomino._devices.providers import PLAIN, Provider

_ROTATIONS = frozenset(["rz", "p", "r", "u", "u1", "u3"])


def stages_for(target: Target, level: int, provider: Provider = PLAIN) -> dict[str, Any]:
    """Return the stages by name. Layout and routing are Qiskit's own, or None.

    A provider with a stage of its own gets the presets, which that stage was written for.
    """
    coupling_map = target.build_coupling_map()
    is_unlinked = coupling_map is not None and not coupling_map.get_edges()
    if (
        level > 1
        or provider.translation
        or provider.scheduled_for
        or is_unlinked
        or _ROTATIONS.isdisjoint(target.operation_names)
    ):
        preset = generate_preset_pass_manager(
            level, target=target, translation_method=provider.translation, seed_transpiler=0
        )
        return {name: getattr(preset, name) for name in preset.stages}
    config = PassManagerConfig(
        target=target,
        basis_gates=list(target.operation_names),
        coupling_map=coupling_map,
        instruction_durations=target.durations(),
        approximation_degree=1.0,
    )
    return {
        "init": builtin_plugins.DefaultInitPassManager().pass_manager(config, level),
        "layout": None,
        "routing": None,
        "translation": builtin_plugins.BasisTranslatorPassManager().pass_manager(config, level),
        "optimization": _light_optimization(target) if level else None,
        "scheduling": builtin_plugins.DefaultSchedulingPassManager().pass_manager(config, level),
    }


def _light_optimization(target: Target) -> PassManager:
    """Merge one-qubit gates and cancel inverses, again only while that cancels something."""
    note_size = [Size(recurse=True), FixedPoint("size")]
    merge = Optimize1qGatesDecomposition(target=target)
    loop = [merge, *note_size, InverseCancellation(), ContractIdleWiresInControlFlow(), *note_size]
    return PassManager([DoWhileController(loop, do_while=lambda found: not found["size_fixed_point"])])
