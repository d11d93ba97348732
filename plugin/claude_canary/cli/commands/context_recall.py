"""`canary context recall`."""

from __future__ import annotations

import argparse
import os
from itertools import chain

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.context import masking, origins
from claude_canary.context.recall import answer, query, records, scope, search
from claude_canary.context.recall.quotes import Quote
from claude_canary.context.recall.sieve import Sieve
from claude_canary.errors import CanaryError
from claude_canary.report import Report

_KIND = "context-recall"
_EXAMPLE = "canary context recall staging database"


def configure(parser: Parser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="WORDS",
        help="""in any order; a phrase as '"two words"'; put -- before a word like --force""",
    )
    parser.add_argument(
        "--session",
        metavar="ID",
        help="the conversation (default: the running one, or this project's latest)",
    )
    parser.add_argument(
        "--limit",
        type=whole_number(1, answer.MOST_HITS),
        default=answer.DEFAULT_HITS,
        metavar="N",
        help="how many hits (default: %(default)s)",
    )
    parser.add_argument(
        "--all",
        action="store_true",
        help=f"also the project's {scope.MOST_CONVERSATIONS} newest other conversations",
    )
    parser.add_argument(
        "--show",
        metavar="ID",
        help="one record whole, by a hit's id or a message's number",
    )
    parser.add_argument(
        "--page",
        type=whole_number(1, 10**6),
        metavar="N",
        help="of --show (default: 1)",
    )
    parser.runs(_recall, example=_EXAMPLE)


def _recall(args: argparse.Namespace) -> Report:
    if args.show is None:
        if args.page:
            raise CanaryError("USAGE", "--page goes with --show", hint="--limit gives more hits")
        return _search(args)
    if args.words:
        raise CanaryError("USAGE", "give words to search for or --show, not both")
    return _show(args)


def _search(args: argparse.Namespace) -> Report:
    terms = _terms(args.words)
    sieve = Sieve(terms)
    reach = scope.Scope(_transcript(args.session), sieve)
    conversations = list(reach.own())
    if args.all:
        conversations += reach.others()
    hits = search.search(conversations, sieve, terms, args.limit, _hide)
    if hits:
        notes = ["--show ID gives a record whole."]
    elif args.all:
        notes = ["Nothing matches. Try other words."]
    else:
        notes = ["Nothing matches. Try other words, or --all for earlier conversations too."]
    notes += _omissions(reach, sieve)
    found = answer.of_hits(conversations[0].session, hits, notes, args.json)
    return Report(_KIND, "pass", found.lines(), data=found.to_json())


def _terms(words: list[str]) -> list[query.Term]:
    if sum(map(len, words)) > query.LONGEST:
        raise CanaryError("USAGE", f"a search takes at most {query.LONGEST} characters")
    terms = query.parse(words)
    if not terms:
        raise CanaryError("USAGE", "give some words to search for", hint=f"as in `{_EXAMPLE}`")
    if len(terms) > query.MOST_TERMS:
        message = f"a search takes at most {query.MOST_TERMS} words"
        raise CanaryError("USAGE", message, hint="keep the rarest")
    return terms


def _omissions(reach: scope.Scope, sieve: Sieve) -> list[str]:
    notes = []
    if reach.left_out:
        limits = f"{scope.MOST_CONVERSATIONS} conversations or {scope.MOST_BYTES // 10**6} MB"
        notes.append(f"Older conversations not searched, past {limits}: {reach.left_out}.")
    if reach.unreadable:
        notes.append(f"Earlier conversations that are gone or unreadable: {len(reach.unreadable)}.")
    if sieve.cut:
        notes.append(f"Records over 1 MB, of which only the two ends were searched: {sieve.cut}.")
    return notes


def _show(args: argparse.Namespace) -> Report:
    path = _transcript(args.session)
    name = args.show.strip("[] ")
    found = _record(path, name)
    if not found:
        hint = "give the id of a hit, or the number of a message that was handed back"
        raise CanaryError("UNKNOWN_ID", f'there is no record "{name[:40]}" to show', hint=hint)
    pages = records.pages(found)
    page = args.page or 1
    if page > len(pages):
        raise CanaryError("USAGE", f"there is no page {page}: the last is page {len(pages)}")
    note = f"Page {page} of {len(pages)}."
    if page < len(pages):
        note += f" --page {page + 1} goes on."
    shown = answer.Answer(origins.session_of(path), pages[page - 1], [note])
    data = {**shown.to_json(), "page": page, "pages": len(pages)}
    return Report(_KIND, "pass", shown.lines(), data=data)


def _record(path: str, name: str) -> list[Quote]:
    reach = scope.Scope(path, Sieve([]))
    if records.is_message_number(name):
        return records.message(list(reach.own()), int(name), _hide)
    for conversation in chain(reach.own(), reach.others()):
        if found := records.find(conversation, name, _hide):
            return found
    return []


def _transcript(session: str | None) -> str:
    """Claude Code tells the commands that it runs which conversation they belong to."""
    if session is not None:
        path = origins.of_session(session)
        owner = f'session "{session}"'
    else:
        running = os.environ.get("CLAUDE_CODE_SESSION_ID")
        path = (running and origins.of_session(running)) or origins.latest_of_project(os.getcwd())
        owner = "this project"
    if not path:
        message = f"Claude Code has no transcript of {owner}"
        raise CanaryError("NO_TRANSCRIPT", message, unmeasured=True)
    return path


def _hide(text: str) -> str:
    from claude_canary.system.redaction import redact, secret_values

    return redact(masking.mask(text), secret_values(os.environ))
