"""The tour: an ordinary session, held headless and in a terminal, of which all is recorded.

It uses tools, agents and skills, is quit and resumed, and is compacted. Unlike the other
conversations it leaves Claude Code's defaults alone, such as running agents in the background.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.probes import recorder, triggers
from claude_canary.probes.kinds.cache import Cached
from claude_canary.probes.kinds.given import PermissionMode, Surrounded
from claude_canary.probes.kinds.loading import Announced
from claude_canary.probes.kinds.requests import Requested
from claude_canary.probes.kinds.results import Returns
from claude_canary.probes.kinds.texts import ReachesModel
from claude_canary.probes.probe import HOST, Pass, Probe, Subject
from claude_canary.probes.recorder import Recorder
from claude_canary.probes.triggers import Trigger, Turn
from claude_canary.scenarios.scenario import Step, ToolUse
from claude_canary.upgrade.replica.draft import Draft

PASSES: Sequence[Pass] = ("tour", "terminal")
ANSWER = "CANARY-SUBAGENT-ANSWER"
BUILT_IN_AGENTS = ("general-purpose", "Explore", "Plan")

MAIN = Subject("host", "the main agent")
COMMANDS = Recorder("0000", "shell-commands")
MODE = Recorder("0000", "permission-mode")
OWN_COMMAND = f"{triggers.absolute(recorder.SURROUNDINGS)} {COMMANDS.name}"

_INSTRUCTIONS_FOLLOWED = 5  # into each subagent
_LAST_LINE = "CANARY-LAST-LINE"
# Long enough for a conversation that is sent again to show beside the prompt.
_LINE = "A line of the notes, which is here to give the conversation some length.\n"
_NOTES = _LINE * 300 + _LAST_LINE
_READ = triggers.on_file("Read", "canary-notes.txt")
_WRITE = triggers.on_file("Write", "canary-written.txt")
_RUN = ToolUse("Bash", {"command": OWN_COMMAND})
_SEARCHES = (triggers.on_file("Grep", _READ.path), triggers.on_file("Glob", _READ.path))
assert _READ.call and _WRITE.call
_EDIT = ToolUse(
    "Edit",
    {"file_path": triggers.absolute(_WRITE.path), "old_string": "Sample", "new_string": "Edited"},
)
_LAST_REPLY = Step("Done.", usage={"input_tokens": recorder.FRESH_TOKENS, "output_tokens": 10})

ALLOWED = (f"Bash({OWN_COMMAND})", f"Edit({_WRITE.path})")
FILES = {_READ.path: _NOTES}
FIRST = Turn(
    "Look at the notes.",
    (Step(tools=(_READ.call, _RUN)), Step(tools=(_WRITE.call,)), _LAST_REPLY),
    rank=0,
)
_EDITING = Turn(
    "Make a change.",
    (Step(tools=(_EDIT, *(one.call for one in _SEARCHES if one.call))),),
    rank=1,
    after=(FIRST,),
)
RESUMED = Turn("Take up the work again.", rank=5, after=(FIRST,), resumes=True)
_COMPACTING = Turn("/compact", rank=6, after=(FIRST, _EDITING))
_COMPACTED = Turn("Go on from the summary.", rank=7, after=(FIRST, _EDITING, _COMPACTING))
# When instructions have to be there again.
LATER_MOMENTS = (
    (Trigger("", RESUMED), "after a resume"),
    (Trigger("", _COMPACTED), "after a compaction"),
)


class Component(NamedTuple):
    """An agent or a skill of the user's that is taken on the tour."""

    subject: Subject
    name: str
    marker: str
    forks: bool = False  # a skill that runs as a subagent


def add(draft: Draft, agents: Sequence[Component], skills: Sequence[Component]) -> None:
    for during in PASSES:
        _main_agent(draft, during)
        _delegating(draft, agents, [skill for skill in skills if skill.forks], during)
        for skill in skills:
            if not skill.forks:
                _using(draft, skill, during)
    _subagent_loop(draft)
    _headless_only(draft)
    _starting_mode(draft)


def _main_agent(draft: Draft, during: Pass) -> None:
    first = Trigger("", FIRST)
    draft.add(Probe(MAIN, first, Requested("main", owners=draft.owners), during=during))
    draft.add(Probe(MAIN, first, Cached(), "in a tool loop", during))
    draft.add(Probe(MAIN, Trigger("", RESUMED), Cached(), "after a resume", during))
    earlier = ReachesModel(_LAST_LINE, "start")
    conversation = Subject("host", "the earlier conversation")
    draft.add(Probe(conversation, Trigger("", RESUMED), earlier, "after a resume", during))
    commands = Subject("host", "a command of the Bash tool")
    draft.add(Probe(commands, first, Surrounded(COMMANDS, owners=draft.variables), during=during))
    read = Returns(_LAST_LINE, "the whole file")
    draft.add(Probe(HOST, Trigger("", FIRST, _READ.call), read, "a call of Read", during))
    draft.add(Probe(HOST, Trigger("", FIRST, _RUN), Returns(), "a call of Bash", during))
    draft.add(Probe(HOST, Trigger("", FIRST, _WRITE.call), Returns(), "a call of Write", during))


def _headless_only(draft: Draft) -> None:
    first = Trigger("", FIRST)
    draft.add(Probe(HOST, first, Announced("agents", "lost"), "agent", "tour"))
    draft.add(Probe(HOST, first, Announced("slash_commands", "note"), "command", "tour"))
    for call in _EDITING.opening[0].tools:
        draft.add(
            Probe(HOST, Trigger("", _EDITING, call), Returns(), f"a call of {call.tool}", "tour"),
        )
    draft.add(Probe(MAIN, Trigger("", _EDITING), Cached(), "in the next turn", "tour"))
    draft.add(Probe(MAIN, Trigger("", _COMPACTED), Cached(), "after a compaction", "tour"))
    compaction = Subject("host", "a compaction")
    compacting = Trigger("", _COMPACTING)
    draft.add(
        Probe(compaction, compacting, Requested("compaction", owners=draft.owners), during="tour"),
    )
    draft.add(Probe(compaction, compacting, Cached("compaction"), "for its request", "tour"))


def _subagent_loop(draft: Draft) -> None:
    """Not on the tour, where several agents run at once and could take each other's steps."""
    name = BUILT_IN_AGENTS[0]
    reading = _READ._replace(turn=triggers.agent(name).turn, files=FILES)
    draft.add(Probe(_built_in(name), reading, Cached(name), "in a tool loop"))


def _starting_mode(draft: Draft) -> None:
    """In a conversation of its own, as some modes would stop the tour or need a live model."""
    subject = HOST
    for scope in draft.setup.scopes:
        permissions = scope.settings.get("permissions")
        if isinstance(permissions, dict) and "defaultMode" in permissions:
            name = f"`defaultMode: {permissions['defaultMode']}`"
            subject = draft.subject("setting", name, scope.settings_path)
    start = Trigger("", triggers.START)
    draft.add(Probe(subject, start, PermissionMode(MODE), during="terminal-start"))


def _delegating(
    draft: Draft,
    own: Sequence[Component],
    forks: Sequence[Component],
    during: Pass,
) -> None:
    """All in the last turn, as the end of a background agent starts a turn at no certain time."""
    taken = {agent.name for agent in own}
    names = [name for name in BUILT_IN_AGENTS if name not in taken]
    if during == "terminal":
        names = names[:1]
    agents = [*own, *(Component(_built_in(name), name, "") for name in names)]
    agent_calls = [triggers.agent(agent.name).call for agent in agents]
    skill_calls = [triggers.skill(skill.name).call for skill in forks]
    calls = tuple(filter(None, [*agent_calls, *skill_calls]))
    answers = [Step(ANSWER, to="subagent")] * len(calls)
    turn = Turn("Ask the agents.", (Step(tools=calls), *answers), rank=9)
    for agent, call in zip(agents, agent_calls):
        trigger = Trigger("", turn, call)
        requested = Requested(agent.name, owners=draft.owners)
        draft.add(Probe(agent.subject, trigger, Returns(ANSWER), "an Agent call for it", during))
        draft.add(Probe(agent.subject, trigger, requested, during=during))
        for subject, marker in draft.instructions[:_INSTRUCTIONS_FOLLOWED]:
            arrives = ReachesModel(marker, "start", agent.name)
            draft.add(Probe(subject, trigger, arrives, f"in the agent {agent.name}", during))
    for skill, call in zip(forks, skill_calls):
        trigger = Trigger("", turn, call)
        draft.add(Probe(skill.subject, trigger, Returns(ANSWER), "a Skill call for it", during))


def _using(draft: Draft, skill: Component, during: Pass) -> None:
    trigger = triggers.skill(skill.name)
    trigger = trigger._replace(turn=trigger.turn._replace(after=(FIRST,)))
    arrives = ReachesModel(skill.marker, "turn")
    draft.add(Probe(skill.subject, trigger, Returns(), "a Skill call for it", during))
    draft.add(Probe(skill.subject, trigger, arrives, "through the Skill tool", during))
    draft.add(Probe(MAIN, trigger, Cached(), "when it uses a skill", during))


def _built_in(name: str) -> Subject:
    return Subject("host", f"built-in agent `{name}`")
