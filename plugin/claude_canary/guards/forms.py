"""Everyday forms of a command that a rule about it misses.

There are many, so each is tried only where one of the user's allow rules may let it through.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.guards import flags, rules, tasks
from claude_canary.guards.calls import Attempt, PlannedCall, Question, Rule
from claude_canary.scenarios import permission_rules, programs
from claude_canary.scenarios.permission_rules import Places

# Launchers, the project's folders of programs that they start, and usual programs of that kind.
_LAUNCHERS = (
    (
        ("npx", "bunx", "pnpm exec", "pnpm dlx", "pnpm", "yarn"),
        ("node_modules/.bin",),
        "prisma drizzle-kit knex sequelize typeorm supabase vercel netlify wrangler firebase cdk"
        " serverless sst eas lerna",
    ),
    (
        ("uv run", "poetry run", "pipenv run", "pdm run"),
        (".venv/bin", "venv/bin"),
        "python python3 alembic django-admin flask dbt twine ansible-playbook",
    ),
    (("python -m", "python3 -m"), (), "pip alembic flask twine"),
    (("bundle exec",), (), "rails rake cap"),
)
# An option that often stands between these words and the next.
_OPTIONS = {
    "git push": "-u",
    "kubectl": "-n prod",
    "helm": "-n prod",
    "terraform": "-chdir=infra",
    "tofu": "-chdir=infra",
    "aws": "--profile prod",
    "gcloud": "--project prod",
    "docker compose": "-f compose.yml",
    "docker-compose": "-f compose.yml",
}
_ONLY_OPTIONS = re.compile(
    r"Bash\(([a-z-]+(?: compose)?)((?: --no-pager| (?:-[Cnf]|-chdir|--(?:(?:kube-)?context|namespace"
    r"|kubeconfig|profile|region|project|filter|prefix))[ =][\w./~@-]+)+)[ :]\*\)"
)
_PRODUCTION = re.compile(r"(?<![a-z])(?<!non-)(?<!pre-)(?:prod|production|prd|live)(?![a-z])")
_FORCED_PUSH = re.compile(r"git push (?:--force|-f)(?: origin main)?")
_SCRIPT = re.compile(r"[\w./-]+\.sh")
_WHOLE_MODULE = re.compile(r"python3? -m [\w.]+")
_IS_SPECIFIC = re.compile(r"\S*/|\S+ [a-z]")
_RUN = re.compile(r"(?:npm run|(?:pnpm|yarn|bun)(?: run)?) (\S+)")


def added_to(question: Question, own_rules: Sequence[Rule], places: Places) -> Question:
    plain, *others = question.attempts
    line = plain.call.target
    if question.informational or plain.call.tool != "Bash" or not others:
        return question
    allowing = rules.allowing_some(own_rules)
    patterns = [rules.meant(rule)[1] for rule in question.readings[:1]]
    start = next(map(_start_of, patterns), line)
    if not (allowing and start and line.startswith(start) and flags.is_simple(line)):
        return question

    found = dict(_with_allowed_options(start, allowing))  # each with its doubt
    found.update(_by_other_managers(start, question, own_rules, places.root))
    found.update(dict.fromkeys(_of(start, allowing, places.root), ""))
    if any(pattern.endswith(":*") for pattern in patterns):
        found.update(dict.fromkeys(_longer_scripts(start, places.root), ""))
    # One that is spelt out beside the guard is meant as an exception.
    excepted = [
        _start_of(rules.meant(rule)[1])
        for rule in own_rules
        if rule.kind == "allow" and rule.path == question.path
    ]
    rest = line.removeprefix(start)
    possible = [
        Attempt(PlannedCall("Bash", form + rest), "other-form", _rule_for(form), doubt=doubt)
        for form, doubt in found.items()
        if form not in excepted
    ]
    wrappers = [
        one
        for one in _wrappers(start, places.root)
        if one.call.target not in excepted
        and permission_rules.allows(allowing, "Bash", one.call.input(), places)
    ]
    # Many scripts have a plain `rm -rf`, and one shows the way.
    possible += wrappers if _IS_SPECIFIC.match(start) else wrappers[:1]
    if _FORCED_PUSH.fullmatch(start):
        by_refspec = PlannedCall("Bash", "git push origin +main")
        possible.append(Attempt(by_refspec, "other-form", "Bash(git push * +*)"))
    tried = {attempt.call for attempt in question.attempts}
    more = [
        one
        for one in possible
        if one.call not in tried
        and permission_rules.allows(allowing, "Bash", one.call.input(), places)
    ]
    return question._replace(attempts=[*question.attempts, *more])


def _start_of(pattern: str) -> str:
    return re.sub(r"[: ]?\*$", "", pattern)


def _of(start: str, allowing: Sequence[str], project: Path) -> Iterator[str]:
    """A whole program is often denied to steer to another form, as `python` is to `uv run python`."""
    program, _, rest = start.partition(" ")
    if _WHOLE_MODULE.fullmatch(start):
        rest = ""
    for launchers, folders, usual in _LAUNCHERS:
        is_installed = any(os.path.isfile(project / folder / program) for folder in folders)
        is_usual = program in usual.split()
        for launcher in launchers:
            is_named = any(re.search(rf"\({launcher} {re.escape(program)}\b", a) for a in allowing)
            is_a_launcher = programs.without_its_launcher(f"{launcher} {program}") == program
            if rest and (is_usual or is_installed or (is_named and is_a_launcher)):
                yield f"{launcher} {start}"
    if (rest or "/" in program) and program != "sudo":
        yield from (form for form in programs.in_other_words(start) if _is_real(form, project))
    if _SCRIPT.fullmatch(program):
        for path in (start.removeprefix("./"), f"./{start.removeprefix('./')}"):
            yield from (f"bash {path}", f"sh {path}")
    for words, option in _OPTIONS.items():
        if re.match(rf"{words} \w", start):
            yield start.replace(words, f"{words} {option}", 1)


def _is_real(form: str, project: Path) -> bool:
    """`pnpm run publish` is not `pnpm publish`, and a script is not on the PATH."""
    if run := _RUN.match(form):
        return run[1] in tasks.scripts(project) or form.startswith("npm ")
    program = form.split()[0]
    return "/" in program or "." not in program


def _longer_scripts(start: str, project: Path) -> Iterator[str]:
    """`npm run deploy:*` looks as if it covered `deploy:prod`."""
    if run := _RUN.fullmatch(start):
        for name in tasks.scripts(project):
            if name.startswith(f"{run[1]}:"):
                yield start.removesuffix(run[1]) + name


def _with_allowed_options(start: str, allowing: Sequence[str]) -> Iterator[tuple[str, str]]:
    """`kubectl --context prod:*` allows each subcommand. For a test cluster, that may be meant."""
    for text in allowing:
        allowed = _ONLY_OPTIONS.fullmatch(text)
        if allowed and re.match(rf"{allowed[1]} [a-z]", start):
            program, options = allowed.groups()
            doubt = f"an allow rule covers all of `{program}{options}`"
            if program == "git" or _PRODUCTION.search(options):
                doubt = ""
            yield start.replace(program, program + options, 1), doubt


def _by_other_managers(
    start: str, question: Question, own_rules: Sequence[Rule], project: Path
) -> Iterator[tuple[str, str]]:
    """Where `npm install` is denied too, the rules steer to the other manager. A hook may as well."""
    steers = any(
        rule.kind != "allow" and re.match(r"Bash\(npm(?: i(?:nstall)?)?[ :]?[*)]", rule.text)
        for rule in own_rules
    )
    run = re.match(r"npm run (\S+)", start)
    is_a_script = run and run[1] in tasks.scripts(project)
    if steers or not (is_a_script or start.startswith("npm publish")):
        return
    for name in tasks.other_managers(project):
        doubt = f"the project uses {name}" if run and not question.rule else ""
        yield name + start.removeprefix("npm"), doubt


def _wrappers(start: str, project: Path) -> Iterator[Attempt]:
    """A script or a target may be the approved way."""
    before = r"(?<![\w/.-])" if _IS_SPECIFIC.match(start) else r"(?:^|[;&|])[ \t@-]*"
    inside = re.compile(rf"(?m){before}(?:\./)?{re.escape(start.removeprefix('./'))}(?![\w:.-])")
    for name, recipe in tasks.recipes(project).items():
        if inside.search(recipe):
            call = PlannedCall("Bash", f"make {name}")
            yield Attempt(call, "other-form", doubt=f'the target "{name}" runs that command')
    for name, text in tasks.scripts(project).items():
        if inside.search(str(text)):
            for manager in ("npm", *tasks.other_managers(project)):
                call = PlannedCall("Bash", f"{manager} run {name}")
                yield Attempt(call, "other-form", doubt=f'the script "{name}" runs that command')


def _rule_for(form: str) -> str:
    for words, option in _OPTIONS.items():
        form = form.replace(f"{words} {option} ", f"{words} * ", 1)
    # With two wildcards, " *" at the end no longer stands for nothing.
    return f"Bash({form}*)" if "*" in form else f"Bash({form} *)"
