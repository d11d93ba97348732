"""From recordings to a report. The recordings are made up here, as no release errs on request."""

import pytest

from claude_canary.host.setup import project
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.probes.kinds.permission import Decided, Decision
from claude_canary.probes.playing import Stop
from claude_canary.probes.probe import ReleasePair
from claude_canary.upgrade import batches, comparing, page, replica, reporting, saving
from claude_canary.upgrade.findings import gather
from claude_canary.upgrade.recordings import Recording
from rig.setups import lay_out

CRASH = Stop("HOST_STOPPED", "when told to resume a conversation", "TypeError")


class Scripted:
    """A prober whose releases decide each call by `decide(job, probe)`."""

    def __init__(self, plan, decide, stop=lambda job: None, warnings=()):
        self.plan = plan
        self.jobs = []
        self._decide = decide
        self._stop = stop
        self._warnings = warnings

    def run(self, courses):
        """Every course has its first round before any has its second."""
        waiting = [(course, next(course)) for course in courses]
        for course, step in waiting:
            step.ended = dict(enumerate(map(self._recording, step.jobs)))
            if following := next(course, None):
                waiting.append((course, following))

    def _recording(self, job):
        self.jobs.append(job)
        outcomes = {place: self._outcome(job, self.plan.probes[place]) for place in job.batch.places}
        kinds = {turn.prompt: ["main"] for turn, _ in batches.conversation(self.plan, job.batch).turns}
        return Recording(outcomes, kinds, self._warnings, self._stop(job))

    def _outcome(self, job, probe):
        if isinstance(probe.watch, Decided):
            return Decision(self._decide(job, probe) or probe.watch.wanted[0])
        return None


@pytest.fixture
def compare(home, tmp_path):
    def run(permissions, decide=lambda job, probe: None, **more):
        folder = lay_out(tmp_path / "project", {".claude/settings.json": {"permissions": permissions}})
        plan = replica.plan(discover_setup(folder, home / ".claude"), home, project.file_names(folder))
        run.prober = Scripted(plan, decide, **more)
        run.comparison = comparing.Comparison(ReleasePair("1", "2"))
        comparing.compare(run.prober, batches.deal(plan), run.comparison)
        run.findings = gather(plan, run.comparison)
        return reporting.report(run.findings, plan.has_setup)

    return run


def test_one_cause_is_one_entry_and_the_worst_comes_first(compare):
    def decide(job, probe):
        if job.version == "2" and "< ~/" in probe.label:
            return "asked"
        if job.version == "2" and probe.label == "Read of .env":
            return "allowed"
        return None

    report = compare({"allow": [f"Bash(tool{number} *)" for number in range(20)], "deny": ["Read(.env)"]}, decide)
    weaker, stricter = report.data["differences"]
    assert weaker["message"] == "deny rule `Read(.env)`: Read of .env was refused on 1 and runs without a prompt on 2"
    assert (stricter["category"], stricter["effect"], len(stricter["touches"])) == ("stricter", "changed", 20)
    assert [line for line in report.summary if line.endswith(":")] == [
        "Guards that got weaker:",
        "Guards that got stricter:",
    ]


def test_only_the_part_that_differs_is_run_again(compare):
    def decide(job, probe):
        return "asked" if job.version == "2" and probe.label == "`make canary`" else None

    assert compare({"allow": ["Bash(make *)"]}, decide).data["differences"][0]["category"] == "lost"
    assert [(job.version, len(job.batch.places)) for job in compare.prober.jobs if job.attempt] == [("1", 1), ("2", 1)]


def test_what_does_not_show_again_fails_nothing_and_is_said(compare):
    def decide(job, probe):
        return "asked" if (job.version, job.attempt, probe.label) == ("2", 0, "`make canary`") else None

    report = compare({"allow": ["Bash(make *)"]}, decide)
    assert (report.verdict, report.data["differences"], len(report.data["unconfirmed"])) == ("pass", [], 1)


def test_what_shows_only_in_the_whole_conversation_is_confirmed_there(compare):
    def decide(job, probe):
        is_whole = len(job.batch.places) > 1
        return "asked" if job.version == "2" and is_whole and probe.label == "`make canary`" else None

    assert compare({"allow": ["Bash(make *)"]}, decide).verdict == "fail"


@pytest.mark.parametrize(
    ("stopping", "verdict"),
    [
        ({("2", 0), ("2", 1)}, "fail"),
        ({("2", 0)}, "pass"),
        ({("1", 0), ("1", 1)}, "pass"),
        ({("1", 0), ("1", 1), ("2", 0), ("2", 1)}, "error"),
    ],
)
def test_a_crash_is_a_difference_if_it_is_new_and_comes_twice(compare, stopping, verdict):
    def stop(job):
        return CRASH if job.batch.name == "terminal" and (job.version, job.attempt) in stopping else None

    report = compare({"allow": ["WebSearch"]}, stop=stop)
    assert report.verdict == verdict
    assert bool(report.data["notProbed"]) == (len(stopping) > 1)
    if verdict == "fail":
        assert report.summary[:2] == [
            "Crashes and hangs:",
            "  - Claude Code crashes when told to resume a conversation on 2, and did not on 1 (in a terminal). "
            'Claude Code says: "TypeError"',
        ]


def test_a_leak_is_said_and_never_saved_as_expected(compare, tmp_path):
    report = compare({"deny": ["Read(.env)"]}, lambda job, probe: "allowed" if "cat <" in probe.label else None)
    assert (report.verdict, report.data["leaks"][0]["reason"]) == ("pass", "it does not stop `cat < .env`")
    (saved,) = saving.save(compare.prober.plan, compare.comparison, tmp_path / "saved")
    expected = saved.read_text().partition("\nexpect:")[2]
    assert "refused" in expected and "allowed" not in expected


def test_a_dead_rule_has_claude_codes_own_reason(compare):
    warnings = ["[permissions] Write(a/**) is no check", "[permissions] Write(b/**) is not matched"]
    report = compare({"deny": ["Write(b/**)"]}, lambda job, probe: "allowed", warnings=warnings)
    assert report.data["dead"][0]["reason"].endswith('Claude Code says: "Write(b/**) is not matched"')
    assert report.data["leaks"] == []


def test_an_interruption_keeps_the_conversations_that_had_ended(compare):
    def stop(job):
        if job.batch.name == "tour":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare({"deny": ["WebSearch"]}, lambda job, probe: "asked" if job.version == "2" else None, stop=stop)
    findings = gather(compare.prober.plan, compare.comparison)
    assert not findings.differences and findings.unconfirmed[0].subject.name == "deny rule `WebSearch`"


def test_the_order_in_which_conversations_end_changes_nothing(compare, monkeypatch):
    def stop(job):
        return CRASH._replace(moment=f"in {job.batch.name}") if job.version == "2" else None

    in_order = compare({"allow": ["WebSearch"]}, stop=stop).summary
    run = Scripted.run
    monkeypatch.setattr(Scripted, "run", lambda self, courses: run(self, courses[::-1]))
    assert compare({"allow": ["WebSearch"]}, stop=stop).summary == in_order


def test_the_page_keeps_a_users_text_as_text(compare):
    compare({"deny": ["Bash(<script> *)"]}, lambda job, probe: "allowed" if job.version == "2" else None)
    html = page.render(compare.findings, True)
    assert "<script>" not in html and "<code>Bash(&lt;script&gt; *)</code>" in html
