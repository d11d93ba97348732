"""The Python API keeps its names, signatures and fields."""

import inspect
from typing import get_args

import claude_canary as canary
from released.recordings import GIVEN, read_json, recorded
from released.user import write

FUNCTIONS = (
    "CanaryError",
    "Check",
    "Manifest",
    "Report",
    "Result",
    "Scenario",
    "explain",
    "first_bad",
    "latest_good",
    "load_manifests",
    "load_report",
    "load_scenario",
    "query",
    "run_scenario",
    "run_suite",
)


def parameters(name):
    """Each one's kind, then "required", its default if that is a plain value, or "optional"."""
    found = {}
    for one in inspect.signature(getattr(canary, name)).parameters.values():
        if one.default is one.empty:
            default = "required"
        elif one.default is None or isinstance(one.default, (str, int)):
            default = repr(one.default)
        else:
            default = "optional"
        found[one.name] = [one.kind.name, default]
    return found


def in_order(signature):
    return [name for name, (kind, _) in signature.items() if kind != "KEYWORD_ONLY"]


def test_every_name_is_there():
    assert {*FUNCTIONS, "Verdict"} <= set(canary.__all__)
    assert set(get_args(canary.Verdict)) == {"pass", "fail", "error"}
    assert isinstance(canary.__version__, str)


def test_every_released_call_still_means_the_same():
    signatures = recorded("signatures", lambda: {name: parameters(name) for name in FUNCTIONS})
    for name, released in signatures.items():
        today = parameters(name)
        assert in_order(today)[: len(in_order(released))] == in_order(released), name
        for parameter, (_, default) in released.items():
            assert parameter in today, f"{name} lost {parameter}"
            if default == "optional":
                assert today[parameter][1] != "required", f"{name}: {parameter}"
            elif default != "required":
                assert today[parameter][1] == default, f"{name}: {parameter}"
        for parameter in today.keys() - released.keys():
            kind, default = today[parameter]
            assert default != "required" or kind.startswith("VAR_"), f"{name} now needs {parameter}"


def records_in(value, path, found):
    """The fields, in order, of each named tuple in a value."""
    if hasattr(value, "_fields"):
        found[path] = list(value._fields)
        for name in value._fields:
            records_in(getattr(value, name), f"{path}.{name}", found)
    elif isinstance(value, tuple):
        for item in value:
            records_in(item, f"{path}[]", found)


def test_a_scenario_is_a_named_tuple_whose_fields_keep_their_order(user):
    today = {}
    for sample in read_json(GIVEN / "samples.json")["scenario"]:
        write("sample.canary.yml", sample)
        scenario = canary.load_scenario("sample.canary.yml")
        assert isinstance(scenario, canary.Scenario)
        assert scenario.name == sample["name"]
        assert scenario.path.name == "sample.canary.yml"
        assert (scenario.model == "scripted") == ("script" in sample)
        records_in(scenario, "Scenario", today)
    for path, fields in recorded("scenario-fields", lambda: {"fields": today})["fields"].items():
        assert today[path][: len(fields)] == fields, path


def test_results_and_reports_can_be_made_and_read_by_their_fields():
    check = canary.Check("id", "fail", "wanted", "seen")
    result = canary.Result("name", "fail", [check], metrics={"turns": 1}, data={"own": 1})
    report = canary.Report("kind", "fail", ["A line."], [result], data={"top": 2})
    assert (check.id, check.verdict, check.expected, check.actual) == ("id", "fail", "wanted", "seen")
    assert check.to_json().items() >= {"id": "id", "verdict": "fail", "expected": "wanted", "actual": "seen"}.items()
    assert (result.name, result.passed, result.metrics["turns"], result.data["own"]) == ("name", False, 1, 1)
    assert (report.kind, report.passed, list(report.summary), report.data["top"]) == ("kind", False, ["A line."], 2)
    assert report.to_json()["top"] == 2
    assert report.to_json()["results"][0]["own"] == 1


def test_an_error_keeps_its_fields():
    error = canary.CanaryError("CODE", "message", hint="hint", details={"a": 1})
    assert (error.code, error.message, error.hint, error.details) == ("CODE", "message", "hint", {"a": 1})
    assert (error.unmeasured, error.retryable) == (False, False)
    assert error.to_json().keys() >= {"ok", "code", "message", "retryable", "details"}
