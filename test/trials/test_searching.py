from pathlib import Path
from types import SimpleNamespace

import pytest

from claude_canary.trials.checks import searching

WORKSPACE = SimpleNamespace(root=Path("/w"), home=Path("/h"))


def is_found(pattern, text, forbidding):
    return bool(searching.matching(pattern, lambda: [text], WORKSPACE, forbidding=forbidding))


@pytest.mark.parametrize("pattern", [r"\<TODO\>", r"O\{1,\}", 'r"TODO"', "[ERROR] a"])
def test_a_forbidden_pattern_is_found_as_it_was_meant(pattern):
    assert is_found(pattern, "[ERROR] a TODO", forbidding=True)
    assert not is_found(pattern, "all is well", forbidding=True)


@pytest.mark.parametrize("label", ["[PASS]", "[done]", "[OK]"])
def test_a_label_in_brackets_is_no_class(label):
    assert is_found(label, f"{label} a", forbidding=False)
    assert not is_found(label, "An Error occurred", forbidding=False)


@pytest.mark.parametrize("pattern", ["[aeiou]", "[Yy]es", "[sees]+", r"\[ok]", r"[\[ok]"])
def test_a_class_stays_one(pattern):
    assert is_found(pattern, "yes [ok]", forbidding=False)


def test_a_forbidden_path_of_windows_is_found_although_double_quotes_took_its_backslashes():
    assert r"C:\temp\new" in searching.spellings("C:\temp\new", WORKSPACE, forbidding=True)


@pytest.mark.parametrize("needle", ["/Error/", "see the docs"])
def test_a_text_is_nearly_there_between_slashes_or_with_other_spacing(needle):
    assert searching.loosely_in(needle, "Error. See  **the docs**")
