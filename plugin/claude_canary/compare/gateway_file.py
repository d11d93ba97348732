"""A gateway matrix: a suite, and the environments to run it in."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import keys
from claude_canary.formats.keys import Given, Key
from claude_canary.formats.tree import Node, invalid, quoted
from claude_canary.scenarios import values
from claude_canary.suites.suite_file import Suite, load_suite
from claude_canary.system.project import package_of, start_of

_REFERENCE = re.compile(r"\$\{(\w+)\}")
_UNFILLED = re.compile(r"\$\{[^}]*\}+|^\$[A-Z_][A-Z0-9_]*(?=/|$)")
_ENDPOINT = "ANTHROPIC_BASE_URL"
_LIKE_THE_ENDPOINT = re.compile(
    r"(?i)(?:ant[a-z]+|claude(?:_code)?)_?(?:api_?)?(?:base_?ur[li]|base|ur[li]|endpoint|host)"
)


class Variant(NamedTuple):
    name: str
    env: Mapping[str, str]  # as written, so with ${NAME} still to be looked up
    written: Node


class Matrix(NamedTuple):
    name: str
    suite: Suite
    variants: Sequence[Variant]


def load_matrix(path: Path) -> Matrix:
    return MATRIX.load(path)


def environment(variant: Variant) -> dict[str, str]:
    """A value that is exactly ${NAME} is that variable's. An empty one is refused, as CI gives it for a lost secret."""
    env = dict(variant.env)
    for key, value in variant.env.items():
        if reference := _REFERENCE.fullmatch(value):
            env[key] = os.environ.get(reference[1], "")
            if not env[key]:
                message = f"{quoted(variant.name)} needs the environment variable {reference[1]}, which is not set"
                raise invalid(variant.written.source, variant.written.key_lines.get(key), message)
    return env


def _variant(given: Given) -> Variant:
    if "env" not in given:
        return Variant(given["name"], {}, given.node)
    written = given.node_of("env")
    for key, value in given["env"].items():
        if not key or "=" in key or "\0" in key + value:
            raise written.key(key).error(f"{quoted(key)} cannot be an environment variable")
        if meant := _meant_endpoint(key, given["env"]):
            message = f"Claude Code does not read {key}, so no run would reach this gateway"
            raise written.key(key).error(message, hint=f"write {meant}")
        if _UNFILLED.search(value) and not _REFERENCE.fullmatch(value):
            message = f"the variable in {key} would be passed on as it stands"
            raise written.key(key).error(
                message, hint="only a whole value of the form ${NAME} is filled in"
            )
    return Variant(given["name"], given["env"], written)


def _meant_endpoint(key: str, env: Mapping[str, str]) -> str | None:
    """With a slip in this name, every run passes on the gateway of the environment."""
    routed = any(name == _ENDPOINT or name.startswith("CLAUDE_CODE_USE_") for name in env)
    if not routed and _LIKE_THE_ENDPOINT.fullmatch(key):
        return _ENDPOINT
    return None


def _matrix(given: Given) -> Matrix:
    file = Path(given.node.source)
    suite = start_of(file) / given["suite"]
    if (package := package_of(file)) and (package / given["suite"]).is_file():
        suite = package / given["suite"]
    if not suite.is_file():
        hint = "paths start at the current folder"
        raise given.error(f"there is no suite {suite}", key="suite", hint=hint)
    return Matrix(given["name"], load_suite(suite), given["variants"])


_VARIANT = keys.table(
    [
        Key("name", keys.TEXT, required=True),
        Key("env", keys.STRING_MAP),
        Key("tags", keys.TEXTS),  # claude-code-canary takes them too, and does not use them
    ],
    _variant,
)
MATRIX = keys.table(
    [
        keys.version("schemaVersion"),
        Key("name", keys.TEXT, required=True),
        Key("suite", values.LOCAL_PATH, required=True),
        Key("variants", keys.named_list(_VARIANT, "name", lambda one: one.name), required=True),
    ],
    _matrix,
)
