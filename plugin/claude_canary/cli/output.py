"""Handing a finished report to the user, in the forms that they asked for."""

from __future__ import annotations

import argparse
import json
import sys

from claude_canary.evidence import text
from claude_canary.report import Report
from claude_canary.system.terminal import wants_colour


def deliver(report: Report, args: argparse.Namespace) -> None:
    if args.json:
        print(json.dumps(report.to_json(), indent=2))
    else:
        print(text.render(report, wants_colour(sys.stdout)))
    sys.stdout.flush()
