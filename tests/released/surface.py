"""Describe what users can call, as JSON values. Each `surface.json` is this description of a release."""

import argparse
import importlib
import inspect
import pkgutil
import re
from pathlib import Path
from unittest import mock

PACKAGES = ("pytest_qomino", "pytest_qomino.strategies", "qtcs", "isingcore")
HOOKS = ("__call__", "__len__", "__bool__", "__iter__", "__getitem__", "__contains__", "_run", "_calc_ising")
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def describe_package(name):
    package = importlib.import_module(name)
    return {public: describe(getattr(package, public)) for public in package.__all__}


def describe(thing):
    if not inspect.isclass(thing):
        return {"arguments": arguments_of(thing)}
    ours = [cls for cls in thing.__mro__ if cls.__module__.startswith(PACKAGES)]
    names = {name for cls in ours for name in (*vars(cls), *inspect.get_annotations(cls))}
    return {
        "arguments": None if issubclass(thing, Exception) else arguments_of(thing),
        "bases": [cls.__name__ for cls in thing.__mro__[1:] if _is_public(cls)],
        "abstract": sorted(getattr(thing, "__abstractmethods__", ())),
        "members": {name: _member(thing, name) for name in sorted(names) if name[0] != "_" or name in HOOKS},
    }


def arguments_of(function):
    """Return each argument as "name KIND" or "name KIND default", in order."""
    words = []
    for argument in inspect.signature(function).parameters.values():
        default = (
            "" if argument.default is argument.empty else re.sub(r" at 0x\w+", "", repr(argument.default))
        )
        if not argument.name.startswith("_"):
            words.append(f"{argument.name} {argument.kind.name} {default}".strip())
    return words


def broken_arguments(old, new):
    """Return what stops a call that was written for the arguments `old` from meaning the same to `new`."""
    old, new = ([[*word.split(" ", 2), None][:3] for word in words] for words in (old, new))
    now = {name: (position, kind, default) for position, (name, kind, default) in enumerate(new)}
    problems = []
    for position, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            problems += [f"*{name} is gone"] * all(other != kind for _, other, _ in new)
        elif name not in now:
            problems.append(f"{name} is gone")
        elif now[name][1] not in (kind, "POSITIONAL_OR_KEYWORD"):
            problems.append(f"{name} is now {now[name][1]}")
        elif kind in POSITIONAL and now[name][0] != position:
            problems.append(f"{name} has moved")
        elif default not in (None, now[name][2]):
            problems.append(f"{name} defaults to {now[name][2]}, not {default}")
    known = {name for name, _, _ in old}
    added = [(name, default) for name, kind, default in new if name not in known and kind[:4] != "VAR_"]
    return problems + [f"{name} is new and required" for name, default in added if default is None]


def attributes_of_instances():
    """Return the public attributes of one object of each class, since `__init__` can add to the class's."""
    from qiskit import QuantumCircuit

    import isingcore
    import pytest_qomino
    import qtcs

    table = isingcore.read_table(_example("tests.csv"))
    problems = [
        isingcore.WAOr(_example("tests.csv"), effectiveness=["rate"], cost=["time"]),
        isingcore.WAOd(_example("tests.csv"), effectiveness=["rate"], cost=["time"]),
        isingcore.WAOrBudget(_example("tests.csv"), effectiveness=["rate"], cost=["time"], budget=50),
    ]
    solvers = [cls(problems[0]) for cls in (isingcore.BruteForce, isingcore.CIM, isingcore.GA, isingcore.SA)]
    objects = [
        *(table, *problems, *solvers, isingcore.IsingModel([[0, 1], [1, 0]], [0, 0])),
        qtcs.Suite([1], [["a"]]),
        pytest_qomino.BlockEncoding([[1]], [0]),
        pytest_qomino.Distribution({"0": 1}),
        pytest_qomino.Equivalent(QuantumCircuit(1)),
        pytest_qomino.Expectation("Z", 1, atol=0.1),
        pytest_qomino.MostLikely("0"),
        pytest_qomino.PostSelected("0", {0: "0"}),
        pytest_qomino.Resources(max_depth=1),
        pytest_qomino.TruthTable({"0": "1"}),
        pytest_qomino.Unitary(QuantumCircuit(1)),
    ]
    return {type(each).__name__: [name for name in dir(each) if name[0] != "_"] for each in objects}


def describe_plugin(config):
    """pytest has no public list of its flags and ini keys."""
    parser = config._parser
    actions = [action for action in parser.optparser._actions if action.dest.startswith("qomino")]
    if not actions:  # Before pytest 9, the parser is built anew for each use.
        actions = [action for action in parser._getparser()._actions if action.dest.startswith("qomino")]
    markers = (re.match(r"\w+", line)[0] for line in config.getini("markers"))
    return {
        "flags": _flags(actions),
        "ini": {key: entry[1] == "linelist" for key, entry in parser._inidict.items() if "qomino" in key},
        "markers": [name for name in markers if name in ("noisy", "ideal") or "qomino" in name],
    }


def describe_command(entry_point):
    """Return the flags of a command, under "", and those of each of its subcommands."""
    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True) as parse:
        parse.side_effect = SystemExit
        try:
            pkgutil.resolve_name(entry_point)([])
        except SystemExit:
            parser = parse.call_args.args[0]
    (commands,) = (action.choices for action in parser._actions if action.nargs == argparse.PARSER)
    return {name: _flags(each._actions) for name, each in {"": parser, **commands}.items()}


def _flags(actions):
    return {
        name: {
            "nargs": action.nargs,
            "repeats": isinstance(action, argparse._AppendAction),
            "required": action.required,
            "default": action.default,
            "choices": action.choices and list(action.choices),
        }
        for action in actions
        for name in action.option_strings or [action.dest]
    }


def _member(cls, name):
    member = inspect.getattr_static(cls, name, None)
    is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
    return arguments_of(getattr(cls, name)) if is_method else "attribute"


def _is_public(cls):
    package = importlib.import_module(cls.__module__.partition(".")[0])
    return (
        issubclass(cls, BaseException)
        if package.__name__ == "builtins"
        else (package.__name__ in PACKAGES and cls.__name__ in package.__all__)
    )


def _example(name):
    return Path(__file__).parent / "stored" / "isingcore" / name
