"""Settings from YAML text and from key=value words."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import yaml

from isingcore.internal.errors import UsageError


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, as YAML 1.2 does, and refuses a key that would silently replace another."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def load_yaml(text: str, origin: object) -> Any:
    """Return plain data. No tag builds a Python object."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        hint = " Write a path that has backslashes without double quotes." if "escape" in str(problem) else ""
        raise UsageError(f"{origin}{where} is not valid YAML: {problem}.{hint}") from None


def parse_pairs(flag: str, words: Iterable[str]) -> dict[str, Any]:
    """Parse key=value words. A list or mapping that the shell split at its spaces is joined again."""
    texts: dict[str, str] = {}
    key = ""
    for word in words:
        if key and _is_open(texts[key]):
            texts[key] += " " + word
            continue
        key, equals, text = (part.strip() for part in word.partition("="))
        if not (key and equals):
            raise UsageError(
                f"{flag} takes key=value, not {word!r}. Put quotes around a value that has spaces."
            )
        if key in texts:
            raise UsageError(f"{flag} sets {key} twice. Set it once; a list is written \"{key}=['a', 'b']\".")
        texts[key] = text
    return {key: _parse_value(f"{flag} {key}={text}", text) for key, text in texts.items()}


def _is_open(text: str) -> bool:
    return text.startswith(("[", "{")) and not text.endswith(("]", "}"))


def _parse_value(origin: str, text: str) -> Any:
    words = {"true": True, "false": False, "null": None, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    for number in int, float:
        with suppress(ValueError):
            return number(text)
    with suppress(ValueError, SyntaxError, TypeError):
        value = ast.literal_eval(text)
        if isinstance(value, list | tuple | dict | str):
            return list(value) if isinstance(value, tuple) else value
    if text.startswith(("[", "{")):
        # JSON, or a literal whose quotes the shell removed: [rate] or {rate:0.3,time:0.7}.
        return load_yaml(text if '"' in text else re.sub(r":(?=\S)", ": ", text), origin)
    return text
