"""A gateway matrix: a suite, and the environments to run it in."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.formats.tree import Node, invalid, quoted
from claude_canary.suites.suite_file import Suite, load_suite

_REFERENCE = re.compile(r"\$\{(\w+)\}")


class Variant(NamedTuple):
    name: str
    env: Mapping[str, str]  # as written, so with ${NAME} still to be looked up
    written: Node


class Matrix(NamedTuple):
    name: str
    suite: Suite
    variants: Sequence[Variant]


def load_matrix(path: Path) -> Matrix:
    with Fields(documents.load(path)) as fields:
        fields.version("schemaVersion")
        name, suite = fields.text("name"), Path(fields.text("suite"))
        variants: dict[str, Variant] = {}
        for entry in fields.mappings("variants", required=True):
            variant = _variant(entry)
            if variants.setdefault(variant.name, variant) is not variant:
                raise entry.error(f"the name {quoted(variant.name)} is used twice", key="name")
    if not variants:
        raise fields.error('"variants" must not be empty', key="variants")
    if not suite.is_file():
        raise fields.error(f"there is no suite {suite}", key="suite", hint="paths start at the current folder")
    return Matrix(name, load_suite(suite), tuple(variants.values()))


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


def _variant(fields: Fields) -> Variant:
    fields.strings("tags", ())
    env = fields.string_map("env")
    for key, value in env.items():
        if not key or "=" in key or "\0" in key + value:
            raise fields.mapping("env").error(f"{quoted(key)} cannot be an environment variable", key=key)
    return Variant(fields.text("name"), env, fields.mapping("env").node)
