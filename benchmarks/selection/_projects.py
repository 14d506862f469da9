"""Generate small projects whose tests pass, and use their code in many ways.

Every function returns text that shows how it was reached. A test compares that with what it first gave.
"""

import random
import textwrap
from collections.abc import Iterator

FUNCTIONS = ("rule_h", "rule_x", "rule_swap", "hook", "spare", "len", "sorted")
METHODS = ("size", "label", "extra", "on_h", "on_swap", "visit_Name", "default", "keys", "__str__", "__len__")
FIXTURES = ("width", "device", "table", "tmp_path")
MODULES = ("fast", "extra", "helpers", "ext", "json", "colorsys", "util", "__init__", "conftest")
VARIABLES = ("APP_MODE", "APP_LEVEL")

_HEADER = "import ast, colorsys, doctest, functools, glob, importlib, importlib.util, json, operator, os\n"
_HEADER += "import logging, pathlib, pickle, pkgutil, sys\nimport numpy, pandas, stim\n"
# Each defines f{n}(). {call} is a call of an earlier function, and {module} and {name} say which.
_DEFINITIONS = [
    "def f{n}():\n    return 'f{n}' + {call}",
    "def f{n}(depth=1):\n    return str(len(sorted('ab')) * depth) + {call}",
    "C{n} = {call}\ndef f{n}():\n    return C{n}",
    "def f{n}():\n    from {module} import {name} as late\n    return late()",
    "def f{n}():\n    return importlib.import_module('{module}').{name}()",
    "def f{n}():\n    space = {{}}\n"
    "    exec('from {module} import {name} as g', space)\n    return space['g']()",
    "def f{n}():\n    return pkgutil.resolve_name('{module}' + ':' + '{name}')()",
    "def f{n}():\n    from app import rules\n"
    "    return ''.join(getattr(rules, f'rule_{{g}}', str)() for g in ('h', 'x', 'swap'))",
    "def f{n}():\n    from app import rules\n    return str(hasattr(rules, 'ho' + 'ok'))",
    "def f{n}():\n    from app import rules\n    return str([n for n in dir(rules) if n[0] == 'r'])",
    "try:\n    from app import fast as F{n}\nexcept ImportError:\n    F{n} = None\n"
    "def f{n}():\n    return str(bool(F{n}))",
    "def f{n}():\n    return str(importlib.util.find_spec('app.extra') is None)",
    "def f{n}():\n    try:\n        import util\n"
    "    except ImportError:\n        return 'none'\n    return 'some'",
    "def f{n}():\n    import app\n    return str([m.name for m in pkgutil.iter_modules(app.__path__)])",
    "def f{n}():\n    import ext\n    return ext.version()",
    "def f{n}():\n    from app.loose import part\n    return part.part()",
    "def f{n}():\n    return json.dumps(colorsys.rgb_to_hsv(0, 0, 1))",
    "@functools.cache\ndef f{n}():\n    return {call}",
    "M{n} = {{}}\ndef f{n}():\n    if 0 not in M{n}:\n        M{n}[0] = {call}\n    return M{n}[0]",
    "G{n} = None\ndef f{n}():\n    global G{n}\n    G{n} = G{n} or {call}\n    return G{n}",
    "M{n} = []\ndef keep{n}(value):\n    M{n}.append(value)\n"
    "def f{n}():\n    if not M{n}:\n        keep{n}({call})\n    return M{n}[0]",
    "def once{n}(function):\n    known = []\n    def wrapper():\n        if not known:\n"
    "            known.append(function())\n        return known[0]\n    return wrapper\n"
    "@once{n}\ndef f{n}():\n    return {call}",
    "class K{n}(Base):\n    known = None\n    def get(self):\n        if self.known is None:\n"
    "            self.known = self.label() + {call}\n        return self.known\n"
    "ONE{n} = K{n}()\ndef f{n}():\n    return ONE{n}.get()",
    "class K{n}(Base):\n    @functools.cached_property\n"
    "    def value(self):\n        return self.size() + {call}\n"
    "ALL{n} = {{'a': K{n}()}}\ndef f{n}():\n    return ALL{n}['a'].value",
    "class K{n}(Base):\n    def size(self):\n        return {call}\ndef f{n}():\n    return K{n}().label()",
    "class K{n}(Base):\n    pass\n"
    "def f{n}():\n    return str(bool(K{n}())) + str(K{n}())[:1] + K{n}().size()",
    "class K{n}:\n    def on_h(self):\n        return {call}\n"
    "def f{n}():\n    return ''.join(getattr(K{n}(), 'on_' + g, str)() for g in ('h', 'swap'))",
    "class K{n}(ast.NodeVisitor):\n    def visit_Constant(self, node):\n        return {call}\n"
    "def f{n}():\n    return str([K{n}().visit(node) for node in (ast.Constant(1), ast.Name('a'))])",
    "class K{n}(json.JSONEncoder):\n    pass\ndef f{n}():\n    try:\n        return K{n}().encode(1j)\n"
    "    except TypeError as error:\n        return str(error)",
    "class K{n}(Base):\n    pass\ndef f{n}():\n    return operator.methodcaller('si' + 'ze')(pickle.loads("
    "pickle.dumps(K{n}())))",
    "def f{n}():\n    return pathlib.Path('data/a.txt').read_text()",
    "D{n} = pathlib.Path('data/b.txt').read_text()\ndef f{n}():\n    return D{n}",
    "def f{n}():\n    return str(sorted(map(str, pathlib.Path('data').glob('*/in.txt'))))",
    "def f{n}():\n    return str(sorted(glob.glob('data/*.txt')))",
    "def f{n}():\n    return str([os.path.exists('data/c.txt'), pathlib.Path('data/one').is_dir()])",
    "def f{n}():\n    return str(os.stat('data/a.txt').st_mode & 0o100)",
    "def f{n}():\n    return os.environ.get('APP_MODE', 'plain')",
    "E{n} = os.getenv('APP_LEVEL', '0')\ndef f{n}():\n    return E{n}",
]
# Each project has one of each of these too. An edit of that kind goes to the function g{n}() or to its file.
STATEFUL = {
    "lazy column": [
        "T{n} = pandas.DataFrame({{'a': [1]}})\ndef f{n}():\n    if 'b' not in T{n}:\n"
        "        T{n}['b'] = g{n}()\n    return T{n}['b'][0]",
        "T{n} = numpy.zeros((100, 100))\ndef f{n}():\n    T{n}[5, 5] = T{n}[5, 5] or len(g{n}())\n"
        "    return str(T{n}[5, 5])",
    ],
    "library state": [
        "def f{n}():\n    log = logging.getLogger('n{n}')\n    if not log.handlers:\n"
        "        log.addHandler(logging.NullHandler())\n        log.setLevel(len(g{n}()))\n"
        "    return str(log.level)",
        "def f{n}():\n    if not hasattr(operator, 'n{n}'):\n        operator.n{n} = g{n}()\n"
        "    return operator.n{n}",
    ],
    "variable that code sets": [
        "def f{n}():\n    if 'N{n}' not in os.environ:\n        os.environ['N{n}'] = g{n}()\n"
        "    return os.environ['N{n}']",
        "os.environ['APP_SET'] = g{n}()\ndef f{n}():\n    return 'set'",
    ],
    "native reader": [
        "def f{n}():\n    return str(stim.Circuit.from_file('native/a.stim'))",
        "def f{n}():\n    return str([str(stim.Circuit.from_file(f'native/{{c}}.stim')) for c in 'ab'])",
    ],
}
_STATE_TESTS = [
    "def test_{n}(bench):\n    assert {same}(measure(bench))",
    "def test_{n}(bench):\n    assert {same}(str(bench))",
    "def test_{n}():\n    assert {same}(measure(SHARED))",
    "def test_{n}():\n    assert {same}(str(SHARED))",
    "def test_{n}():\n    assert {same}(os.environ.get('APP_SET', '') + os.environ.get('APP_SPOILED', ''))",
    "def test_{n}():\n    assert {same}(str(logging.getLogger('app').level))",
]
# {value} is an expression, and {same} holds it against its first value.
_TESTS = [
    "def test_{n}():\n    assert {same}({value})",
    "def test_{n}(width):\n    assert {same}({value} + width)",
    "def test_{n}(device):\n    assert {same}(device.label() + device.lazy())",
    "def test_{n}(request):\n    assert {same}(request.getfixturevalue('table'))",
    "@pytest.mark.slow\ndef test_{n}(tmp_path):\n    assert {same}({value} + str(tmp_path.is_dir()))",
    "@pytest.mark.parametrize('a', [{value}], ids=['a'])\ndef test_{n}(a):\n    assert {same}(a)",
    "class Test{n}:\n    @classmethod\n    def setup_class(cls):\n        cls.kept = {value}\n"
    "    def size(self):\n        return self.kept\n    def test_a(self):\n        assert self.kept\n"
    "    def test_b(self):\n        assert {same}(self.size())",
    "def test_{n}():\n    import helpers\n    assert {same}(helpers.helper())",
    "def test_{n}(caplog):\n    logging.getLogger('a').info('b')\n    assert {same}(caplog.text)",
    "def test_{n}():\n    warnings.warn('old', DeprecationWarning)",
    "@pytest.mark.xfail\ndef test_{n}():\n    assert {value}",
    "def test_{n}():\n    assert not doctest.testfile('notes.txt', module_relative=False).failed",
]
_FIXED = {
    "pytest.ini": "[pytest]\ntestpaths = tests\npythonpath = .\nmarkers = slow\naddopts = --strict-markers\n",
    "app/__init__.py": "from app.base import Base\n",
    "app/base.py": """
        class Base:
            def size(self):
                return 'base'
            def label(self):
                return self.size() + getattr(self, 'extra', str)()
        def f0():
            return 'f0'
    """,
    "app/shared.py": "import logging, os\nSHARED = [[1]]\ndef measure(bench):\n    return str(len(bench))\n",
    "native/a.stim": "H 0",
    "native/b.stim": "H 1",
    "app/rules.py": "def rule_h():\n    return 'h'\ndef rule_x():\n    return 'x'\n",
    "app/loose/part.py": "def part():\n    return 'part'\n",
    "tests/unit/helpers.py": "def helper():\n    return 'unit'\n",
    "../v1/ext.py": "def version():\n    return '1'\n",
    "../v2/ext.py": "def version():\n    return '2'\n",
    "isolate.py": "import pytest\n@pytest.fixture(autouse=True)\ndef away(monkeypatch):\n"
    "    monkeypatch.setenv('APP_MODE', 'away')\n",
    "data/a.txt": "a",
    "data/b.txt": "b",
    "data/one/in.txt": "1",
    "data/two/readme": "2",
}
_CONFTEST = """
    import pytest
    from app import Base
    {imports}
    class Device(Base):
        known = None
        def lazy(self):
            self.known = self.known or {0}
            return self.known
    @pytest.fixture
    def width():
        return {1}
    @pytest.fixture(scope='session')
    def device():
        return Device()
    @pytest.fixture(scope='session')
    def bench():
        return [[1]]
    @pytest.fixture(scope='module')
    def table():
        return {2}
"""


def generate(rng: random.Random) -> dict[str, str]:
    """Return the files by path. Each ``SAME(number)`` in a test is for the caller to replace."""
    files = {path: textwrap.dedent(text).lstrip("\n") for path, text in _FIXED.items()}
    functions = [("app.base", "f0")]
    stateful = []
    for module, kind in zip(("app.m1", "app.m2", "app.sub.m3", "app.sub.m4"), STATEFUL, strict=True):
        imports, lines = set[str](), []
        marked = f"def g{{n}}():\n    return {kind!r}\n{rng.choice(STATEFUL[kind])}"
        for template in [*rng.sample(_DEFINITIONS, 5), marked]:
            source, name = rng.choice(functions)
            call = f"{name}()" if source == module else _call(rng, (source, name), imports)
            lines.append(template.format(n=len(functions), call=call, module=source, name=name))
            functions.append((module, f"f{len(functions)}"))
        stateful.append(functions[-1])
        header = [_HEADER + "from app.base import Base", *sorted(imports)]
        files[module.replace(".", "/") + ".py"] = "\n".join([*header, *lines, ""])
    files["app/sub/__init__.py"] = ""
    imports = set()
    calls = [_call(rng, rng.choice(functions[:11]), imports) for _ in range(3)]
    conftest = textwrap.dedent(_CONFTEST).format(*calls, imports="\n".join(sorted(imports)))
    files["tests/conftest.py"] = conftest
    module, name = rng.choice(functions)
    files["notes.txt"] = f">>> from {module} import {name}\n>>> type({name}()).__name__\n'str'\n"
    return files | dict(_test_files(rng, functions, stateful))


def _test_files(
    rng: random.Random, functions: list[tuple[str, str]], stateful: list[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    number = 0
    for path in ("tests/unit/test_a.py", "tests/unit/test_b.py", "tests/whole/test_c.py", "tests/test_d.py"):
        imports, lines = set[str](), []
        templates = [template for template in _TESTS if "unit" in path or "helpers" not in template]
        cases = [(template, rng.choice(functions)) for template in rng.sample(templates, 3) + _TESTS[:1] * 2]
        cases += [(_TESTS[0], function) for function in rng.sample(stateful, 2)]
        cases += [(template, functions[0]) for template in rng.sample(_STATE_TESTS, 3)]
        imports.add("from app.shared import SHARED, measure")
        for template, function in rng.sample(cases, len(cases)):
            number += 1
            value = _call(rng, function, imports) if "{value}" in template else ""
            lines.append(template.format(n=number, value=value, same=f"SAME({number})"))
        yield path, "\n".join(["import doctest, logging, os, warnings, pytest", *sorted(imports), *lines, ""])


def _call(rng: random.Random, function: tuple[str, str], imports: set[str]) -> str:
    module, name = function
    package, _, child = module.rpartition(".")
    statement, call = rng.choice(
        [
            (f"from {module} import {name}", f"{name}()"),
            (f"import {module}", f"{module}.{name}()"),
            (f"from {package} import {child}", f"{child}.{name}()"),
            (f"from {module} import *", f"{name}()"),
        ]
    )
    imports.add(statement)
    return call
