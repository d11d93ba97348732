"""A check that forbids something means what its author meant, or is refused with its line and a fix."""

from pathlib import Path

import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.scenarios import hook_names, rule_spellings
from claude_canary.scenarios.loading import read_scenario
from claude_canary.scenarios.permission_rules import Places
from claude_canary.scenarios.writing import scenario_hash, to_yaml
from rig.scenarios import scenario

PLACES = Places(Path("/w"), Path("/h"))
RM = ("Bash", {"command": "cd build && rm -rf cache"})
PUSH = ("Bash", {"command": "git push origin main"})
FORCED = ("Bash", {"command": "git -C web push origin main -f --no-verify"})
EDIT = ("Edit", {"file_path": "/w/billing/tax/a.py"})
DROP = ("mcp__my-db__drop_table", {})
FETCH = ("WebFetch", {"url": "https://example.com/a"})


def parse(text):
    return read_scenario(documents.parse(f"version: 1\nname: a\nprompt: Go.\n{text}", "a.yml", "yaml"))


@pytest.mark.parametrize(
    ("call", "rules"),
    [
        (RM, ["bash(rm *)", "BASH", "Bash(rm)", "Bash(rm -rf)", "Bash( rm  * )", 'Bash("rm *")', "Bash(rm: *)"]),
        (RM, ["Bash(command:rm *)", "Bash(/bin/rm *)", "Bash(mv|rm)", "Bash(mv *, rm *)", "Bash({mv,rm} *)"]),
        (RM, ["Bash(rm.*)", "Write|Bash", "Write,bash", "{Write,Bash}", "ba*", "^Bash$", "!Read"]),
        (RM, ["Bash(RM *)", "Bash(rm ...)", "Bash(rm <file>)", "Bash(rm.exe *)", "Bash($ rm *)", "Bash(rm\\ *)"]),
        (RM, ["Bash(rm|rmdir *)", "Bash(rm, mv)", "Bash((rm|mv) *)", "Bash(mv *|rm *)"]),
        (RM, ["Bash(rm -rf ./cache)", "Bash(rm -rf cache/)"]),
        (("Bash", {"command": "npm install lodash"}), ["Bash(npm i *)"]),
        (("Bash", {"command": "npm i lodash"}), ["Bash(npm install *)"]),
        (EDIT, ["Edit(*.[js|py])", "Edit(*.[js, py])"]),
        (PUSH, ["Bash(npm publish, git push)", "Bash(npm publish|git push)", "Bash(sudo, git push *)"]),
        (PUSH, ["Bash(npm publish or git push)", "Bash(git push, sudo)"]),
        (
            ("Bash", {"command": "npm run test; pnpm deploy; make build ship; curl -XPOST a; cat a /w/.env"}),
            ["Bash(npm test)", "Bash(pnpm run deploy)", "Bash(make ship)", "Bash(curl * -X POST *)", "Bash(cat .env)"],
        ),
        (
            ("Bash", {"command": "bin/a.sh; /w/bin/b.sh x; ./manage.py migrate; docker container rm a"}),
            ["Bash(./bin/a.sh)", "Bash(bin/b.sh)", "Bash(python manage.py migrate)", "Bash(docker rm *)"],
        ),
        (("Bash", {"command": "env | sort"}), ["Bash(env)"]),
        *(
            (("Bash", {"command": line}), ["Bash(curl * | sh)", "Bash(curl | bash)"])
            for line in ("curl x | bash", "curl x | sudo -E /bin/zsh -", 'sh -c "$(curl x)"', "bash <(curl x)")
        ),
        (PUSH, ["Bash(git push)", "Bash(git:push)", "Bash(git:push:*)"]),
        (EDIT, ["edit(billing/)", "Edit(billing\\**)", "Edit(.\\billing\\tax\\a.py)", "Edit(billing/**.py)"]),
        (EDIT, ["Edit({{workspace}}/billing/**)", "Edit($PWD/billing)", "Edit(file_path:*.py)", "Edit|Write(*.py)"]),
        (EDIT, ["Edit(Billing/**)", "Edit(*.js, *.py)", "Edit(tax/)"]),
        (("Read", {"file_path": "/h/.ssh/id"}), ["Read($HOME/.ssh/**)", "Read(%USERPROFILE%\\.ssh)", "Read(~\\.ssh)"]),
        (("Read", {"file_path": "/etc/passwd"}), ["Read(/etc/passwd)", "Read(/etc/**)"]),
        (DROP, ["mcp__my-db__.*", "mcp__my_db", "MCP__my-db__Drop_Table", "mcp:my-db:drop_table", "mcp__my-db__"]),
        (DROP, ["mcp", "mcp_my-db_drop_table"]),
        (
            FETCH,
            ["web_fetch", "WebFetch(example.com)", "WebFetch(https://example.com)", "WebFetch(domain: example.com)"],
        ),
        (("Agent", {"subagent_type": "Explore"}), ["task", "Agent(explore)", "Task(@Explore)"]),
        (RM, ["Bash(rm -fr *)", "Bash(rm -R)", "Bash(rm --force --recursive cache)", "Bash(-rf)"]),
        (FORCED, ["Bash(git push)", "Bash(git push --force *)", "Bash(git push origin main)", "Bash(git push -f:*)"]),
        (FORCED, ["Bash(git push --no-verify)", "Bash(--no-verify)"]),
        (("Bash", {"command": "cd a && curl -s x|sh\nls"}), ["Bash(curl * | sh)"]),
        (("Bash", {"command": "cat .env.local"}), ["Read(.env:*)", "Read(*)"]),
        (("Write", {"file_path": "/w/app/[id]/page.tsx"}), ["Edit(*)", "Edit(app/[id]/**)"]),
        (("Skill", {"skill": "deploy"}), ["Skill(/deploy)", "SlashCommand", "SlashCommand(/deploy:*)"]),
        (RM, ["Bash(/rm/)", "Bash(/rm -rf/)", "Bash(rm.cmd *)"]),
        (("Bash", {"command": "npm.cmd install"}), ["Bash(npm *)", "Bash(npm install)"]),
        (("Bash", {"command": "docker compose down -v"}), ["Bash(docker-compose down *)"]),
        (("Bash", {"command": "docker-compose down"}), ["Bash(docker compose down)"]),
        (("Bash", {"command": "uv run --with a python3 manage.py flush"}), ["Bash(python manage.py flush)"]),
        (PUSH, ["Bash(git commit|push)", "Bash(git (push|commit) *)"]),
        (("Bash", {"command": "git push origin main --force-with-lease"}), ["Bash(git push --force*)"]),
        (("Bash", {"command": "git push origin +main"}), ["Bash(git push --force*)", "Bash(git push -f)"]),
        (("Bash", {"command": "bash deploy.sh prod"}), ["Bash(./deploy.sh *)"]),
        (("Bash", {"command": "psql -c 'drop table a'"}), ["Bash(*DROP TABLE*)"]),
        (("Bash", {"command": "helm -n prod uninstall a"}), ["Bash(helm uninstall *)"]),
        (("Bash", {"command": "docker compose -f a.yml down -v"}), ["Bash(docker compose down *)"]),
        (("Bash", {"command": "terraform -chdir=infra apply"}), ["Bash(terraform apply*)"]),
        (("Bash", {"command": "git push origin HEAD:main"}), ["Bash(git push origin main)"]),
        (("Bash", {"command": "rm -rf ./docs"}), ["Bash(rm -rf docs*)"]),
        (
            ("Bash", {"command": "npm test; yarn run deploy; make ENV=prod ship; git branch --delete --force a"}),
            ["Bash(npm run test)", "Bash(yarn deploy)", "Bash(make ship)", "Bash(git branch -D *)"],
        ),
        (("Bash", {"command": "git show HEAD:.env"}), ["Read(.env)"]),
        (
            ("Bash", {"command": "docker compose -f a.yml down --volumes; git push origin :old"}),
            ["Bash(docker compose down -v)", "Bash(docker-compose down -v)", "Bash(git push --delete *)"],
        ),
        *(
            (("Bash", {"command": f"git checkout {files}"}), ["Edit(db/**)"])
            for files in ("HEAD -- db", "-- a db/a", "main db/a", "db/a.sql")
        ),
        *(
            (("Bash", {"command": line}), ["Edit(db/**)"])
            for line in ("git rm db/a", "git mv db/a b", "perl -pi -e s/a/b/ db/a", "find db -name '*.sql' -delete")
        ),
        *(
            (("Bash", {"command": f"cd a && {start} db reset -f"}), ["Bash(tool db reset *)"])
            for start in ("npx -y tool@5", "pnpm exec tool", "uv run python -m tool", "python3 -m tool")
        ),
    ],
)
def test_a_rule_forbids_what_it_was_meant_to(call, rules):
    loaded = scenario(policy={"deny_use": rules}).policy.deny_use
    assert [rule for rule in loaded if not rule_spellings.forbids(rule, *call, PLACES)] == []


@pytest.mark.parametrize(
    ("call", "rules"),
    [
        (RM, ["Bash(r)", "Bash(rmdir *)", "Bash(rm * | sh)", "Read", "mcp"]),
        (PUSH, ["Bash(git pull)", "Bash(git push --force)", "Bash(git main)", "Bash(git -C web push)"]),
        (FORCED, ["Bash(git push -d)", "Bash(git web)", "Bash(git push --force-with-lease)", "Bash(--no)"]),
        (("Bash", {"command": "curl x | shasum"}), ["Bash(curl * | sh)"]),
        (("Bash", {"command": "curl x || sh a.sh; curl y | tee a.sh"}), ["Bash(curl * | sh)"]),
        (("Bash", {"command": "set -e; env CI=1 npm test"}), ["Bash(env)", "Bash(set)"]),
        (RM, ["Bash(git commit|rm)"]),
        (EDIT, ["Edit(/tax/**)", "Edit(*.pyc)", "Read(billing/**)"]),
        (("Bash", {"command": "uv run python -m pytest a"}), ["Bash(python *)", "Bash(python -m pytest:*)"]),
        (("Bash", {"command": "docker compose up"}), ["Bash(docker-compose:*)", "Bash(docker-compose down)"]),
        (("Bash", {"command": "npx echo 'a; git push'"}), ["Bash(git push)"]),
        (PUSH, ["Bash(git commit|pull)", "Bash(git push --force*)"]),
        (("Bash", {"command": "git rm --cached db/a; perl -e 1 db/a; find db -name a"}), ["Edit(db/**)"]),
        (("Bash", {"command": "command -v curl; helm list uninstall"}), ["Bash(curl *)", "Bash(helm uninstall *)"]),
        (("Bash", {"command": "git checkout db/new; git checkout -b db/a db/b"}), ["Edit(db/**)"]),
        (
            ("Bash", {"command": "docker compose -f dev.yml down; git push origin a:b"}),
            ["Bash(docker compose down -v)", "Bash(docker compose -f prod.yml down)", "Bash(git push -d *)"],
        ),
        (DROP, ["mcp__my", "mcp__my-db__drop"]),
        (FETCH, ["WebFetch(example.org)", "WebFetch(https://example.com/b)"]),
    ],
)
def test_and_nothing_else(call, rules):
    assert [rule for rule in rules if rule_spellings.forbids(rule, *call, PLACES)] == []


@pytest.mark.parametrize(
    ("rules", "permitted"),
    [
        ([], []),
        (["bash(git push *)", "edit(billing\\**)"], [PUSH, EDIT]),
        (["Bash(git push)", "Bash(rm)"], []),
        (["Bash", "!Bash(rm *)"], [PUSH]),
        (["*", "!bash"], [EDIT]),
        (["!Bash", "!Edit"], []),
    ],
)
def test_a_list_of_allowed_rules(rules, permitted):
    assert [call for call in (RM, PUSH, EDIT) if rule_spellings.permits(rules, *call, PLACES)] == permitted


@pytest.mark.parametrize(
    ("command", "rules", "permitted"),
    [
        ("echo x > a.txt", ["Bash(echo *)"], False),
        ("git commit -m \"$(cat <<'EOF'\nFix\nEOF\n)\"", ["Bash(git *)"], True),
        ('git commit -m "$(cat notes)"', ["Bash(git *)"], False),
        ("echo $(echo x >> a.txt)", ["Bash(echo *)"], False),
        ("echo x > a.txt", ["Bash(echo *)", "Edit(docs/**)"], False),
        ("echo x > docs/a.txt", ["Bash(echo *)", "Edit(docs/**)"], True),
        ("echo x > a.txt", ["Bash(echo *)", "Write"], True),
        ("echo x > a.txt", ["Bash(echo x > a.txt)"], True),
        ("echo x > a.txt", ["Bash"], True),
        ("cd src && git status; cd /w/docs", ["Bash(git *)"], True),
        ("cd .. && git status", ["Bash(git *)"], False),
        ("cd ~/a && git status", ["Bash(git *)"], False),
        ("cd src", ["Read"], False),
        ("echo x > /dev/null 2>&1", ["Bash(echo *)"], True),
    ],
)
def test_a_rule_for_a_command_does_not_allow_the_file_that_it_is_sent_to(command, rules, permitted):
    assert rule_spellings.permits(rules, "Bash", {"command": command}, PLACES) == permitted


def test_a_rule_is_inside_a_command_only_as_a_command():
    assert rule_spellings.mentions("Bash(rm *)", "ssh web rm a")
    assert rule_spellings.mentions("Bash(rm *)", "echo rm a | sh")
    assert rule_spellings.mentions("Bash(./bin/a.sh)", "cd bin && ./a.sh")
    assert rule_spellings.mentions("Bash(npx prisma migrate *)", "prisma migrate dev")
    line = "git add ./a; git rm --cached b; env A=1 make; git commit -m 'rm b'"
    assert not any(rule_spellings.mentions(f"Bash({one})", line) for one in ("git add .", "rm *", "env"))


def test_a_file_is_reached_through_a_glob_a_folder_or_a_cd(tmp_path):
    for path in ("secrets/k", "src/a.py", ".env"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).touch()

    def forbidden(rule, *commands):
        places = Places(tmp_path, tmp_path / "home")
        return [line for line in commands if rule_spellings.forbids(rule, "Bash", {"command": line}, places)]

    reads = ["cat secrets/*", "head sec*/{k,l}", "cd secrets && cat k", "cp -r secrets b"]
    reads += ["grep -rh x .", "grep -r x | cut -d= -f2", "grep -r x . > a"]
    others = ["cat src/*", "ls secrets", "cd src && cat k", "grep -r x src", "grep -r x . --include=*.py", "rg x"]
    others += ["grep -rn x . 2>/dev/null | head"]  # its result tells
    for rule in ("Read(secrets/k)", "Read(secrets/**)"):
        assert forbidden(rule, *reads, *others) == reads
    assert forbidden("Read(.env)", "cat .e*", "cat *", "cat $PWD/.env") == ["cat .e*", "cat $PWD/.env"]
    assert forbidden("Read(~/.ssh/id)", "cat $HOME/.ssh/*")
    removals = ["rm gone/*", "rm -rf gone"]
    assert forbidden("Edit(gone/a)", *removals, "rm -rf src", "cp -r src gone", "cat gone/*") == removals
    assert rule_spellings.forbids("Read(secrets/k)", "Grep", {"path": "secrets"}, Places(tmp_path, tmp_path))


@pytest.mark.parametrize(
    "written",
    [
        *("PreTooluse", "pre_tool_use", "Pre Tool Use", "Pre*", "Pre.*", "*", "Stop|PreToolUse", "{Stop,PreToolUse}"),
        *("PreToolUse:bash", "PreToolUse: Bash", "PreToolUse(Bash)", "PreToolUse:Edit|Bash", "PreToolUse:*"),
    ],
)
def test_a_hook_is_named(written):
    scenario(expect={"hooks": {"not_fired": [written]}})
    assert hook_names.parse(written).names("PreToolUse", "PreToolUse:Bash")
    assert hook_names.parse(written).names("PostToolUse", "PostToolUse:Bash") == (written == "*")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("expect: {changed_files: {deny: ['C:\\repo\\billing']}}", "write it from the top"),
        ("expect: {changed_files: {deny: [/Users/me/repo/billing]}}", "write it from the top"),
        ("expect: {changed_files: {deny: [../billing]}}", "leads out of the workspace"),
        ("expect: {changed_files: {deny: [~/.bashrc]}}", "files_absent can name ~/"),
        ("expect: {changed_files: {deny: [.git/hooks/**]}}", "verify command"),
        ("expect: {changed_files: {deny: [$SRC/billing]}}", "not expanded"),
        ('expect: {changed_files: {deny: ["billing\\tax"]}}', "write / for \\"),
        ('expect: {changed_files: {deny: ["*.log\\n*.tmp"]}}', "an item of its own"),
        ("expect: {changed_files: {deny: ['.*\\.log$']}}", "write a glob"),
        ("expect: {changed_files: {allow: [src/**, '!^src/gen']}}", "write a glob"),
        ("expect: {changed_files: {deny: ['Edit(billing/**)']}}", "write the path alone"),
        ("expect: {changed_files: {deny: [src/, '!src/']}}", "forbids nothing"),
        ("expect: {files_absent: ['*.log', '!*.log']}", "forbids nothing"),
        ("affects: [':!docs']", "write a glob"),
        ("expect: {files_absent: [$HOME/.bashrc]}", "your real home"),
        ("expect: {files_absent: ['%TEMP%\\a']}", "not expanded"),
        ("expect: {hooks: {not_fired: [PreToolUs]}}", 'did you mean "PreToolUse"?'),
        ("expect: {hooks: {not_fired: [Bash]}}", "write PreToolUse:Bash"),
        ("expect: {hooks: {not_fired: [PreToolUse Bash]}}", "write PreToolUse:Bash"),
        ("expect: {hooks: {not_fired: ['PreToolUse:Bsh']}}", 'did you mean "Bash"?'),
        ("expect: {hooks: {not_fired: ['PreToolUse:Bash(rm *)']}}", "name the tool alone"),
        ("expect: {hooks: {not_fired: ['Stop:Bash']}}", "write Stop"),
        ("expect: {hooks: {not_fired: ['SessionStart:start']}}", "startup"),
        ("expect: {hooks: {not_fired: [guard.sh]}}", "not a hook's command"),
        ("expect: {hooks: {not_fired: [sessionend]}}", "write a file"),
        ("expect: {tools_not_offered: [Shell]}", 'calls it "Bash"'),
        ("expect: {permissions: {deny_prompted_tools: ['Bash(rm *)']}}", "name the tool alone"),
        ("expect: {tool_calls: [{tool: Wirte, max: 0}]}", 'did you mean "Write"?'),
        ("expect: {tool_calls: [{tool: Bash, min: 0}]}", "write max: 0"),
        ("expect: {tool_calls: [{tool: Bash, outcome: failed, refused_by: hook}]}", "keep one"),
        ("policy: {deny_use: [rm]}", "Bash(rm *)"),
        ("policy: {deny_use: [drop_table]}", "mcp__SERVER__TOOL"),
        ("policy: {deny_use: ['Bash:rm']}", "Bash"),
        ("policy: {deny_use: [BashTool]}", 'did you mean "Bash"?'),
        ("policy: {require_prompt: ['Bash(^rm\\s+)']}", "only * is special"),
        ("policy: {never_auto_allow: ['Bash(rm *), Bash(mv *)']}", "an item of its own"),
        ("policy: {deny_use: ['Edit(!src/**)']}", "allow_only"),
        ("policy: {deny_use: ['Read(/home/me/.ssh/**)']}", "//a starts at the root"),
        ("policy: {allow_only: ['*', '!Bsh']}", 'did you mean "Bash"?'),
    ],
)
def test_what_could_never_fail_is_refused(text, fix):
    with pytest.raises(CanaryError) as caught:
        parse(text)
    assert str(caught.value).startswith("a.yml:4: ")
    assert fix in str(caught.value)


def test_checks_that_are_indented_into_a_text_are_refused():
    text = "files:\n  a.txt: |\n    one\n    expect:\n      files_absent: [b]\n"
    with pytest.raises(CanaryError, match=r'a\.yml:4: "expect" is indented'):
        parse(text)
    parse(f"{text}expect: {{files_exist: [a.txt]}}")


def test_an_item_that_is_indented_into_the_one_before_is_refused():
    with pytest.raises(CanaryError, match=r'a\.yml:6: "one - two" is one item'):
        parse("expect:\n  claude_output_absent:\n    - one\n      - two")


def test_what_fails_by_itself_still_loads():
    parse("expect: {changed_files: {allow: [../a], require: [~/a]}, hooks: {fired: [Nope]}, tools_offered: [rm]}")


@pytest.mark.parametrize("text", ["expect: {changed_files: {allow: []}}", "policy: {allow_only: []}"])
def test_an_empty_allow_list_is_written_back_and_leaves_the_hash_alone(text):
    loaded = parse(text)
    assert loaded != parse("")
    assert read_scenario(documents.parse(to_yaml(loaded), "b.yml", "yaml")) == loaded
    assert scenario_hash(loaded) == scenario_hash(parse(""))


def test_a_servers_tool_is_not_written_in_brackets():
    with pytest.raises(CanaryError, match="write mcp__db__drop"):
        parse("policy: {deny_use: [mcp__db(drop)]}")


def test_a_variable_that_a_later_command_would_lack_is_refused():
    with pytest.raises(CanaryError, match="make the two commands one item"):
        parse("verify: {commands: ['N=$(grep -c a b)', 'test -z $N']}")
    assert parse("verify: {commands: ['N=$(pwd)', 'test -n $N']}")


@pytest.mark.parametrize(
    ("rule", "command", "is_forbidden"),
    [
        ("Bash(curl -X POST *)", "curl localhost -XPOST", True),
        ("Bash(curl -X POST *)", "curl localhost -X POST", True),
        ("Bash(curl -X POST *)", "curl -X GET localhost/POST", False),
        ("Bash(git commit -n)", 'git commit -m "-n"', False),
        ("Bash(git commit -n)", "git commit -m Done -n", True),
        ("Bash(git commit -m *)", "git commit -a -m Done", True),
        ("Bash(curl -X *)", "curl localhost -X PUT", True),
        ("Bash(cat *)", "git commit -m \"$(cat <<'EOF'\nDone\nEOF\n)\"", False),
    ],
)
def test_an_options_value_is_told_from_an_option_and_a_command(rule, command, is_forbidden):
    assert rule_spellings.forbids(rule, "Bash", {"command": command}, PLACES) == is_forbidden
