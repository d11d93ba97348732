"""How each kind of probe judges two outcomes, and that an outcome survives being kept."""

import json

import pytest

from claude_canary.host.requests import Request
from claude_canary.probes import recorder, triggers
from claude_canary.probes.kinds.answers import Follows, Sequel
from claude_canary.probes.kinds.cache import Cached, Marked, Reuse
from claude_canary.probes.kinds.firing import Fired
from claude_canary.probes.kinds.given import Given, PermissionMode, Place, StatusShown, Surrounded
from claude_canary.probes.kinds.loading import Announced, Started, WaitedFor
from claude_canary.probes.kinds.requests import Requested, Shape, offered_tools
from claude_canary.probes.kinds.results import Returned, Returns
from claude_canary.probes.kinds.texts import Arrival, ReachesModel, Rendered, Rendering
from claude_canary.probes.normalising import Normaliser
from claude_canary.probes.probe import Probe, ReleasePair, Subject

HOOK = recorder.named("0001", "Stop hook `./lint`")
MINE = Subject("setting", "`env.MINE`")
SHAPE = Shape("claude-haiku-4", {"max_tokens": "1"}, [], ["user"], ["Read"], {"Read": ["path"]}, {"`Read`": "a"}, 9000)
PLACE = Place("<project>", True, {"MINE": "1", "OTHER": "1"}, {})
REFUSED = Sequel(["refused", "refused"], [True, True], 3, True, False)
MAIN = Requested("main")
GIVEN = Given(HOOK, "Stop", frozenset(["message"]))
SURROUNDED = Surrounded(HOOK, owners={"MINE": MINE})
TEXT = Rendered("CANARY-1-MARK", "xxx $1", "Fix $1", "a")


@pytest.mark.parametrize(
    ("watch", "old", "new", "category", "words"),
    [
        (MAIN, SHAPE, SHAPE._replace(model="claude-opus-4"), "costlier", "dearer model"),
        (MAIN, SHAPE, SHAPE._replace(model="claude-haiku-5"), "changed", "claude-haiku-5"),
        (MAIN, SHAPE, SHAPE._replace(parameters={"max_tokens": "2"}), "changed", "`max_tokens`"),
        (MAIN, SHAPE, SHAPE._replace(roles=["system", "user"]), "lost", "role `system`"),
        (MAIN, SHAPE, SHAPE._replace(tools=[]), "lost", "tool Read"),
        (MAIN, SHAPE, SHAPE._replace(tools=["New", "Read"]), "note", "tool New"),
        (Requested("", granted=["Read"]), SHAPE, SHAPE._replace(tools=["New", "Read"]), "weaker", "tool New"),
        (MAIN, SHAPE, SHAPE._replace(inputs={"Read": []}), "lost", "`Read.path`"),
        (MAIN, SHAPE, SHAPE._replace(wording={"`Read`": "b"}), "note", "other wording"),
        (MAIN, SHAPE, SHAPE._replace(betas=["x"]), "note", "`x`"),
        (Requested("main", owners={"gateway": MINE}), SHAPE, SHAPE._replace(betas=["x"]), "changed", "gateway"),
        (MAIN, SHAPE, SHAPE._replace(tokens=12000), "costlier", "9,000 tokens"),
        (Cached(), Reuse(0.99, 0, ""), Reuse(0.0, 9000, "at tool Bash"), "costlier", "at tool Bash"),
        (Cached(), Reuse(0.0, 9000, "at tool Bash"), Reuse(0.99, 0, ""), "note", "simulated"),
        (Marked("x"), True, False, "costlier", "uncached"),
        (Follows("PreToolUse", "deny", True), REFUSED, REFUSED._replace(requests=1), "lost", "ends early"),
        (Follows("Stop", "block", True), REFUSED, REFUSED._replace(requests=2), "weaker", "2 times in a row"),
        (Follows("PreToolUse", "deny", True), REFUSED, REFUSED._replace(told=False), "lost", "its reason"),
        (
            Follows("PreToolUse", "deny", True),
            REFUSED,
            REFUSED._replace(permissions=["refused", "allowed"]),
            "weaker",
            "without a prompt",
        ),
        (GIVEN, {"cwd": '"a"'}, {}, "lost", "`cwd`"),
        (GIVEN, {}, {"cwd": '"a"'}, "note", "`cwd`"),
        (GIVEN, {"title": '"a b"'}, {"title": '"a c"'}, "note", "`title`"),
        (GIVEN, {"message": '"a b"'}, {"message": '"a c"'}, "changed", "`message`"),
        (SURROUNDED, PLACE, PLACE._replace(has_terminal=False), "lost", "/dev/tty"),
        (SURROUNDED, PLACE, PLACE._replace(folder="~"), "changed", "folder"),
        (SURROUNDED, PLACE, PLACE._replace(variables={"OTHER": "1"}), "lost", "`MINE`"),
        (SURROUNDED, PLACE, PLACE._replace(variables={"MINE": "1"}), "note", "`OTHER`"),
        (StatusShown(), True, False, "lost", "was shown"),
        (PermissionMode(HOOK), "default", "auto", "weaker", "`auto`"),
        (PermissionMode(HOOK), "acceptEdits", "default", "stricter", "`acceptEdits`"),
        (Returns("a"), Returned(False, True, "a"), Returned(False, False, "Launched."), "lost", "without it"),
        (Returns(), Returned(False, False, "a"), Returned(True, False, "b"), "lost", "fails"),
        (TEXT, Rendering({"0": "xxx a"}, True), Rendering({"0": "xxx b"}, True), "changed", "`Fix $1`"),
        (ReachesModel("a"), Arrival(True), Arrival(False), "lost", "reached the model"),
        (Fired(HOOK, "Stop"), True, False, "lost", "fired"),
        (Started("plugins", "a"), True, False, "lost", "was loaded"),
        (WaitedFor("a"), True, False, "lost", "3 s to start"),
        (Announced("agents", "lost"), ["Plan"], [], "lost", "`Plan`"),
    ],
)
def test_two_outcomes(watch, old, new, category, words):
    probe = Probe(Subject("hook", "mine"), triggers.shell("true"), watch)
    kept = watch.restored(json.loads(json.dumps(old)))
    assert list(watch.shifts(probe, kept, old, ReleasePair("1", "2"))) == []
    (shift,) = watch.shifts(probe, kept, new, ReleasePair("1", "2"))
    assert shift.category == category
    assert words in shift.opening + shift.item + shift.closing


def test_tools_that_are_only_named_count_as_offered():
    listing = "These deferred tools can be searched for:\nCronList\nCheck: with a hint\nWebFetch\n\nOther\n"
    request = Request({"tools": [{"name": "Bash"}], "messages": [{"role": "user", "content": listing}]})
    assert offered_tools(request) == ["Bash", "Check", "CronList", "WebFetch"]


def test_what_varies_is_taken_out():
    normalised = Normaliser({"/tmp/a": "<scratch>", "/tmp/a/home": "~"})
    text = "/tmp/a/home/0b8e1c52-aaaa-bbbb-cccc-0123456789ab toolu_01x 2026-01-02T03:04:05Z 127.0.0.1:41234"
    assert normalised(text) == "~/<id> <id> <time> 127.0.0.1:<port>"
    assert [normalised.value(name, "7") for name in ("duration_ms", "CLAUDE_PID", "count")] == ["<varies>"] * 2 + ["7"]


def test_a_prompt_hook_is_refused_only_when_its_own_input_asks():
    code = HOOK.code(recorder.NOT_OK)
    assert json.loads(recorder.verdict(f"{HOOK.question} {code}"))["ok"] is False
    assert json.loads(recorder.verdict(f"{code} {HOOK.question}"))["ok"] is True
    assert recorder.verdict(code) is None
