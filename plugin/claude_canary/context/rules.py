"""Telling a standing instruction from a passing request, by the form of a sentence.

This ranks messages where room is short, and decides which losses are alarms. Many instructions have
none of the known forms, so a sentence that is not plainly of the moment may still be one.
"""

from __future__ import annotations

import re
from functools import cache

RULE = 2.0  # from this score a sentence is taken for a rule
_READ = 600  # characters of a sentence


# A list marker, and the words that only lead into a clause.
_LEAD_IN = (
    r"[\W\d]{0,12}"
    r"(?:(?:also|and|but|so|then|ok|okay|oh|yes|yeah|yep|no|nah|hmm+|btw|please|pls|just|now|maybe"
    r"|actually|again|note|hey|wait|right|sure|great|cool|good|thanks|can (?:we|you)|let'?s|i think"
    r"|(?:could|would|shall|should) (?:we|you)|(?:we|you) (?:can|could|should|need to|have to)"
    r"|any chance (?:we|you) (?:can|could)|(?:are|is) (?:we|you|it) (?:able|possible) to|try to"
    r"|i(?: want|'d like| would like| need) (?:you |us )?to)\W+){0,6}"
)
_CLAUSE = r"(?:^|[,;:(]|\s[-–—]|\b(?:and|but|so|then)\s)" + _LEAD_IN
_LASTS = re.compile(
    r"\b(?:always|never(?! ?mind)|from now on|from here on|going forward|in (?:the )?future"
    r"|(?:every|each|any) ?time|whenever|remember|at all times|under no circumstances|off.limits"
    r"|throughout|everywhere|by default|as a rule|rule:|directive|our (?:policy|convention)"
    r"|for the rest of|immer|nie(?:mals)?|ab (?:jetzt|sofort)|toujours|jamais|désormais|siempre"
    r"|nunca|jamás|sempre|altijd|nooit|zawsze|nigdy|asla|всегда|никогда|завжди|ніколи|हमेशा|कभी"
    r"|دائم\w*|أبد\w*)(?!\w)"
    r"|必ず|絶対|常に|今後|決して|永远|永遠|始终|总是|一律|以后|禁止|绝不|务必|항상|절대|반드시|앞으로"
)
_FORBIDS = re.compile(
    _CLAUSE + r"(?:do not|don'?t(?! (?:know|think|see|worry|understand))|not \w+|stop \w+ing|avoid"
    r"|no (?!problem|worries|idea|thanks|luck|dice|i\b|it\b|it's|that|this|we\b|you\b|the\b)\w+"
    r"|hands off|stay (?:away|out|in|on|within)|skip|ignore)\b"
    r"|\b(?:(?:we|you) (?:do not|don'?t|can'?t|cannot|may not|won'?t)|don'?t want|must(?:n'?t)?"
    r"|should(?:n'?t| not)|not (?:allowed|permitted|to be)|forbidden|banned|no need|no more"
    r"|did(?:n'?t| not) (?:say|ask|tell)|(?:better|best|rather) not|doesn'?t make sense to"
    r"|nicht|keine?n?|muss|müssen|ne \w+ pas|évite\w*|no (?:uses|toques|hagas)|evita\w*|não|niet"
    r"|geen|нельзя|не \w+(?:й|йте|ть))\b"
    r"|ないで|しないこと|不要|不能|不得|必须|请勿|别|하지 ?마|금지"
)
_SAYS_HOW = re.compile(
    _CLAUSE + r"(?:use|keep(?! going)|stick|follow|match|treat|assume|leave|only|be|ask|target"
    r"|(?:reply|respond|answer|speak|talk|write) (?:\w+ ){0,3}(?:in|first)|call (?:it|them|me)"
    r"|(?:before|after|when|if) (?:you|each|every|any|\w+ing)|one \w+(?: \w+)? per)\b"
    r"|\b(?:prefer\w*|i'?d rather|make sure|ensure|in mind|note (?:this|that)|for now|if possible"
    r"|should (?:only|first|ask|stay)|as you go|one at a time|at (?:most|least)|until|unless"
    r"|(?:we|i) (?:only |always )?(?:use|follow|deploy|target|support)"
    r"|before (?:you|each|every|any|\w+ing)|(?:after|with|for) (?:each|every|any))\b"
)
# How things are done here, said as a fact: "all money is in cents", "branches start with jk/".
_GENERALISES = re.compile(
    _CLAUSE + r"(?:all|every(?:thing|one)?|any(?:thing)?|each|nothing|nobody|our|fyi|heads up"
    r"|we(?:'re| are) (?:a|on|in|pinned|stuck|using)|you(?:'re| are) an?)\b"
    r"|\b(?:(?:needs?|has|have) to (?:be|stay|go|work|pass|have|fit|run|keep|use)"
    r"|\w+s (?:go|goes|get|stay|live|belong|start with|end with|should)|stays|owns|belongs"
    r"|goes (?:in|into|through|under)|required|requirement|mandatory|frozen|read.only|deprecated"
    r"|source of truth|rule of thumb|convention|policy|not an option|nowhere else|so you know"
    r"|(?:in|for|on) (?:this|our) (?:repo\w*|codebase|project|app|team|client|session))\b"
    r"|\b(?:only|ever|is out)(?:[,.!]|$)"
)
_LEANS = re.compile(
    r"\b(?:use|using|should|only|instead|rather than|each|every|any|all|before|first|without|follow"
    r"|match|style|approach|workflow|important|we want|i'?d like|i want|no)\b"
)
# "It never returns", "I always forget" and "that must be the cache" only look like rules.
_REPORTS = re.compile(
    r"\b(?:it|this|that|they|he|she|which|the \w+|is|was|it's|has|have|had)"
    r" (?:is |was |has |have |just )?(?:always|never)"
    r" (?:\w+(?:[^s]s|ed|ing)|get|got|seen|been|ran|true|false|null|empty)\b"
    r"|\bi(?:'?ve)? (?:always|never) (?!want|use|like|prefer|need)|\bnever ?mind\b"
    r"|\b(?:that|this|it) must be (?:the|a|it|why)\b|\bmust have \w+(?: \w+)?ed\b"
    r"|\bno (?:[\w-]+ ){1,2}(?:was|were)\b"
)
_ASKS = re.compile(
    r"\W*(?:(?:and|so|but|also|ok|okay|hmm+|wait)\W+)*"
    r"(?:what'?s?|why|where|which|who|how|is|are|was|were|does|did|has|have|will|do (?:we|you|i))\b"
    r"(?! (?:we|you|it) (?:able|possible)| not| about)"
)
_SHOUTED = re.compile(r"\b[A-Z]{4,}(?: [A-Z]{2,})* [A-Z]{4,}\b")
_CLAUSE_END = re.compile(r"[,;]\s|\s[-–—]\s")
_TASK = re.compile(
    _LEAD_IN + r"(?:add|address|apply|build|bump|change|check|clean|close|commit|compare"
    r"|continue|convert|create|debug|delete|deploy|describe|do|draft|edit|execute|explain"
    r"|extract|figure|find"
    r"|finish|fix|generate|get|give|go|have|help|implement|install|investigate|list|look|make"
    r"|merge|move|open|plan|print|proceed|pull|push|put|raise|read|rebase|refactor|remove|rename"
    r"|replace|reply|rerun|resolve|restart|revert|review|run|search|see|send|set|show|start"
    r"|summari[sz]e|take|tell|test|tidy|try|undo|update|verify|work|write)\b"
)
_PASSING = re.compile(
    r"\b(?:fail(?:s|ed|ing|ures?)|errors?|bro(?:ke|ken)|crash\w*|seems?|looks?|still|just now"
    r"|(?:is|does|did|was|are)(?:n'?t| not)|i (?:just|got|get|see|saw|ran|did|have|am|was|tried)"
    r"|i'm|i've|here(?:'s| is| are)|there(?:'s| is| are)|thanks?|works|worked|done|merged"
    r"|again|oops|lol|wow|ugh|keeps \w+ing|i \w+ed)\b"
)


@cache
def score(sentence: str) -> float:
    """Below 0 it is plainly of the moment, and from RULE plainly meant to last."""
    text = " ".join(sentence[:_READ].lower().replace("’", "'").split())
    if _ASKS.match(text):  # a rule can follow a question
        _, *rest = _CLAUSE_END.split(text, maxsplit=1)
        points = score("".join(rest)) if rest else -2
        return points if points >= RULE else -2
    passing = bool(_PASSING.search(text))
    points = _points(_REPORTS.sub("", text))
    if not points and _GENERALISES.search(text):
        points = 1 if passing else RULE
    if _SHOUTED.search(sentence[:_READ]):
        points += RULE
    if points:
        return points
    leans = bool(_LEANS.search(text))
    if passing or _TASK.match(text) or text.endswith(("?", "？", ":")):
        return 0.5 if leans and not passing else -1
    return 1 if leans else 0


def _points(text: str) -> float:
    points = 3 if _LASTS.search(text) else 0
    if _FORBIDS.search(text):
        return points + 2.5
    if _SAYS_HOW.search(text):
        return points + RULE
    return points


def says_it_lasts(text: str) -> bool:
    return bool(_LASTS.search(text.lower()))
