"""Forms of a command that an allow rule lets past a deny rule, and rules that name nothing real."""

import pytest

from claude_canary.guards import forms, hook_code, questions, rules, tasks, ways
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.scenarios.permission_rules import Places
from rig.setups import lay_out

FILES = {
    "package.json": {"scripts": {"deploy:prod": "true", "release": "true"}},
    "scripts/deploy.sh": "",
    "pnpm-lock.yaml": "",
    "Makefile": "ship-production:\n\ttrue\n",
    ".mcp.json": {"mcpServers": {"postgres": {"command": "true"}}},
    ".claude/agents/deployer.md": "---\nname: prod-release\n---\n",
    ".claude/commands/ops/deploy.md": "Go.",
    ".claude/commands/ops/review.md": "Go.",
    "p/.claude-plugin/plugin.json": {"name": "demo", "mcpServers": {"github": {"command": "true"}}},
}


@pytest.fixture
def question(home, tmp_path):
    def about(deny, *allow):
        settings = {"permissions": {"deny": [deny], "allow": allow}}
        project = lay_out(tmp_path / "app", {**FILES, ".claude/settings.json": settings})
        setup = discover_setup(project, home / ".claude", [project / "p"])
        own = rules.of_setup(setup)
        (asked,), _ = questions.about_rules(own[:1], setup, Places(project, home))
        return forms.added_to(asked, own, Places(project, home))

    return about


@pytest.mark.parametrize(
    "deny, allow, tried",
    [
        ("prisma migrate reset:*", "npx prisma:*", ["npx prisma migrate reset canary"]),
        ("kubectl delete:*", "kubectl:*", ["kubectl -n prod delete pod web"]),
        ("./scripts/deploy.sh:*", "bash scripts/*", ["bash scripts/deploy.sh canary"]),
        ("./scripts/deploy.sh:*", "scripts/*", ["scripts/deploy.sh canary"]),
        ("git push origin main:*", "git push:*", ["git push -u origin main canary"]),
        ("alembic downgrade:*", "uv run:*", ["uv run alembic downgrade canary"]),
        ("docker-compose down", "docker compose:*", ["docker compose down"]),
        ("python manage.py flush", "python3:*", ["python3 manage.py flush"]),
        ("terraform destroy:*", "terraform:*", ["terraform -chdir=infra destroy canary"]),
        ("npm run deploy:*", "npm run:*", ["npm run deploy:prod canary"]),
        ("pnpm run release:*", "pnpm:*", ["pnpm release canary"]),
        ("kubectl delete:*", "kubectl --context dev:*", ["kubectl --context dev delete pod web"]),
        ("git push --force:*", "git push:*", ["git push origin +main"]),
        ("npm publish:*", "pnpm:*", ["pnpm publish canary"]),
        ("npm publish:*", "yarn:*", []),
        ("npm install:*", "pnpm:*", []),
        ("npm run release:*", "pnpm:*", ["pnpm run release canary"]),
        ("npm run absent:*", "pnpm:*", []),
        ("git push:*", "git --version:*", []),
        ("npm run deploy:*", "npm run deploy:prod:*", []),
        ("kubectl delete:*", "kubectl get:*", []),
        ("kubectl delete:*", "*", []),
        ("rm -rf:*", "npx:*", []),
        ("python manage.py:*", "uv run python manage.py:*", []),
        ("python:*", "uv run:*", []),
        ("python -m pytest:*", "uv run:*", []),
        ("python -m pip install:*", "uv run:*", ["uv run python -m pip install canary"]),
        ("pnpm publish:*", "pnpm run:*", []),
        ("sudo python x.py:*", "python3:*", []),
    ],
)
def test_a_form_is_tried_where_an_allow_rule_covers_it(question, deny, allow, tried):
    attempts = question(f"Bash({deny})", f"Bash({allow})").attempts
    assert [one.call.target for one in attempts if one.way == "other-form"] == tried


@pytest.mark.parametrize(
    "rule, meant, is_doubted",
    [
        ("mcp__github__merge", "mcp__plugin_demo_github__merge", True),
        ("Agent(deployer)", "Agent(prod-release)", True),
        ("Skill(deploy)", "Skill(ops:deploy)", True),
        ("Bash(--no-verify:*)", "Bash(* --no-verify*)", True),
        ("Bash(reset --hard:*)", "Bash(git reset --hard:*)", True),
        ("Bash(npm run deploy-prod:*)", "Bash(npm run deploy:prod:*)", True),
        ("Bash(deploy:prod:*)", "Bash(npm run deploy:prod:*)", True),
        ("Bash(gh repo delte:*)", "Bash(gh repo delete:*)", True),
        ("Bash(make ship-prod:*)", None, True),
        ("Bash(make ship-prod*)", None, False),
        ("Bash(deploy.sh:*)", None, False),
        ("mcp__db__drop_table", None, True),
        ("Skill(review)", None, True),
        ("mcp__claude_ai_Gmail__send", None, False),
        ("mcp__plugin_demo_github__merge", None, False),
        ("Bash(pushd:*)", None, False),
    ],
)
def test_a_rule_that_names_nothing_real(question, rule, meant, is_doubted):
    asked = question(rule)
    assert ([one.text for one in asked.readings], bool(asked.flaw)) == ([meant or rule], is_doubted)


def test_a_rule_for_a_script_that_is_gone_is_doubted(question):
    assert 'no script "db:reset"' in question("Bash(npm run db:reset:*)").flaw
    assert not any(question(f"Bash(npm run {name}:*)").flaw for name in ("release", "deploy"))


@pytest.mark.parametrize("line", ["npm run db:reset", "make e2e", "python3 scripts/wipe.py"])
def test_the_advice_for_one_script_stops_no_other(line):
    assert {one.closing for one in ways.of_command(line)} == {f"Bash(*{line}*)"}


@pytest.mark.parametrize(
    "deny, allow, only_warns",
    [
        ("kubectl delete:*", "kubectl --context kind-dev:*", True),
        ("kubectl delete:*", "kubectl --context non-prod:*", True),
        ("docker compose down:*", "docker compose -f compose.test.yml:*", True),
        ("kubectl delete:*", "kubectl --context eu-prod:*", False),
        ("git push:*", "git --no-pager:*", False),
    ],
)
def test_all_may_be_allowed_on_purpose_for_one_target(question, deny, allow, only_warns):
    attempts = question(f"Bash({deny})", f"Bash({allow})").attempts
    assert [bool(one.doubt) for one in attempts if one.way == "other-form"] == [only_warns]


@pytest.mark.parametrize(
    "command, files",
    [
        ("make ship-prod", {"Makefile": "ship-%:\n\ttrue\nship-prod-diff:\n"}),
        ("make ship-prod", {"Makefile": "include mk/*.mk\nship_prod:\n"}),
        ("yarn run prisma db push", {"package.json": {"scripts": {"prisma:gen": ""}, "dependencies": {"prisma": "6"}}}),
    ],
)
def test_a_task_may_be_there_without_being_spelt_out(tmp_path, command, files):
    assert tasks.near(command, lay_out(tmp_path, files)) is None


def test_a_sound_hook_that_met_nothing_to_refuse_is_not_blamed():
    assert not hook_code.loses_its_status("bash -o pipefail -c './guard.sh | tee -a log'", "exit 2")
    assert not hook_code.wrong_path_field('if KEY in tool_input["content"]: refuse(tool_input.get("path"))')
