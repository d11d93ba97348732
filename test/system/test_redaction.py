import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

from claude_canary.context import masking
from claude_canary.system.known_secrets import holds_secrets, in_settings, in_variables, of_project
from claude_canary.system.redaction import MASK, find, head, redact, secret_values, tail

BODY = "a1B2c3D4" * 4
SAMPLES = [
    ("private key", f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----"),
    *(("API key", prefix + BODY) for prefix in ("sk-ant-", "sk_live_", "rk_test_", "whsec_", "AIza")),
    *(("access token", f"gh{letter}_{BODY}") for letter in "pousr"),
    *(("access token", prefix + BODY) for prefix in ("github_pat_", "glpat-", "npm_", "hf_", "xoxb-", "pypi-AgE")),
    ("webhook", f"https://hooks.slack.com/services/T0/B0/{BODY}"),
    *(("AWS key", prefix + "A1B2C3D4" * 2) for prefix in ("AKIA", "ASIA")),
    ("JSON web token", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
    *(("authorization", f"{words} {BODY}") for words in ("Bearer", "Authorization: Basic", '"authorization": "token')),
    *(("password in a command", start + BODY) for start in ("curl -s -u me:", "mysql -u root -p", "mysqldump -p")),
    *(("npm login", start + BODY) for start in ("_auth=", "//registry.example/:_auth=")),
    *(("connection string", start + BODY) for start in ("Server=x;User Id=sa;Pwd=", "AccountName=a;AccountKey=")),
    ("URL password", f"postgres://me:{BODY}@localhost/db"),
    *(("assigned secret", name + BODY) for name in ("API_KEY=", "secret: ", '"token": "', "PASSWD=")),
    *(("assigned secret", name + BODY) for name in ("SECRET_KEY = '", "privateKey: ", "DB_PASS=", "password    = ")),
]


@pytest.mark.parametrize(("kind", "sample"), SAMPLES)
def test_what_is_found_is_masked_and_then_no_longer_found(kind, sample):
    for text in (sample, f"a {sample} b", json.dumps(f"line\n{sample}")):
        assert kind in dict(find(text, {}))
        assert "a1b2c3d4" not in redact(text).lower()
        assert not list(find(redact(text), {}))


def test_the_hooks_mask_the_same_shapes():
    """They import nothing from outside their folder, and so have a table of their own."""
    assert [sample for _, sample in SAMPLES if "a1b2c3d4" in masking.mask(sample).lower()] == []


@pytest.mark.parametrize("before", ["\x1b[31m", "key%3D", "("])
def test_a_key_is_found_after_a_colour_code_or_an_escape(before):
    assert redact(f"{before}sk-ant-{BODY}") == before + MASK


def test_a_variable_is_secret_by_its_name_or_by_the_look_of_its_value():
    text = "DB=hunter2hunter2\nAPI_KEY=plain words\nMODEL=claude-sonnet-4-5\nPORT=5432\nSTAGE=production\n"
    assert in_variables(text) == ["hunter2hunter2", "plain words"]


@pytest.mark.parametrize("start", ["curl -u me:", "curl -sSu me:", "curl --user=me:", "mysql -p", "sshpass -p "])
@pytest.mark.parametrize("password", ["hunter:two2", "hunter)two2", "a:b)c:d(e"])
@pytest.mark.parametrize("is_command", [False, True])
def test_a_password_is_masked_to_its_end_and_a_rule_keeps_its_own(start, password, is_command):
    for text in ("{} host", "Bash({})", "Bash({}:*)", '["Bash({}:*)", "Read"]'):
        assert redact(text.format(start + password), is_command=is_command) == text.format(start + MASK)
    assert masking.mask(f"{start}{password} host") == f"{start}{MASK} host"


def test_only_in_a_command_is_any_value_in_a_secrets_place_masked():
    assert redact("notify --token soon") == "notify --token soon"
    assert redact("notify --token so:on", is_command=True) == f"notify --token {MASK}"


def test_ordinary_text_stays():
    text = 'task-list-of-many-long-things-1 "totalTokens": 12345678 {"url":"http://localhost:80","to":"a@b"}'
    assert redact(text, ["true", "1"]) == text
    assert redact("first_pass = stage_1_output") == "first_pass = stage_1_output"


def test_a_value_is_masked_in_each_spelling():
    value = 'pä"ss word/+&more'
    spelt = [value, json.dumps(value), json.dumps(value, ensure_ascii=False), quote(value, safe=""), quote_plus(value)]
    spelt += [b64encode(f"{user}:{value}".encode()).decode() for user in ("a", "ab", "abc")]
    for text in spelt:
        assert MASK in redact(text, [value + "\n"])
        assert list(dict(find(text, {"V": value}))) == ["the value of V"]


def test_a_value_of_several_lines_is_masked_line_by_line():
    value = "-----BEGIN PRIVATE KEY-----\n  first of its lines\n}\nsecond of its lines"
    logged = "> first of its lines\r\n> }\r\n> second of its lines"
    assert redact(logged, [value]) == f"> {MASK}\r\n> }}\r\n> {MASK}"
    assert list(dict(find(logged, {"V": value}))) == ["the value of V"]
    assert redact("-----BEGIN PRIVATE KEY-----\nanother key", [value]) == MASK


def test_secret_variables_are_known_by_name():
    assert secret_values({"API_KEY": "a", "GH_TOKEN": "b", "MAX_TOKENS": "c", "PATH": "d"}) == ["a", "b"]
    secret = ["SMTP_PASS", "MYSQL_PWD", "GITHUB_PAT", "SENTRY_DSN", "GPG_PASSPHRASE", "SLACK_WEBHOOK_URL"]
    assert secret_values({name: name for name in (*secret, "PWD", "ORIG_PWD", "BYPASS", "PASS_RATE")}) == secret


def test_cutting_leaves_no_half_of_a_word():
    assert (head("one two-three", 8), tail("one-two three", 8)) == ("one [...]", "[...] three")


def test_secrets_are_known_by_further_files_names_and_flags():
    assert all(map(holds_secrets, [".pgpass", "web/.dev.vars", ".docker/config.json", ".htpasswd"]))
    assert not holds_secrets("docker/config.json")
    server = {"args": ["--api-key", "made-up-1", "--token", "${TOKEN}", "--port", "808080"]}
    server["env"] = {"MY_CRED": "made-up-2", "CHAT_WEBHOOK": "made-up-3", "CREDITS": "100000"}
    assert sorted(in_settings(json.dumps(server))) == ["made-up-1", "made-up-2", "made-up-3"]


@pytest.mark.parametrize("form", ["API_KEY=\x1b[31m{}", "Set-Cookie: session={}; Path=/", '"auth": "{}"'])
def test_a_secret_is_found_in_colour_in_a_cookie_and_in_dockers_login(form):
    for text in (form.format(BODY), json.dumps(form.format(BODY))):
        assert BODY not in redact(text)
    assert not list(find(form.format("basic"), {}))


def test_a_secret_is_found_after_its_flag_but_a_word_is_not():
    assert "madeup12345" not in redact("$ deploy --db-password madeup12345 --fast")
    assert not list(find("--token required, --password prompted; --api-key ./keys/file1", {}))


def test_a_login_is_told_from_the_code_and_the_paths_that_look_like_one():
    assert redact("Pwd=correcthorse;Server=x") == f"Pwd={MASK};Server=x"
    for text in ("HOST=a; PWD=/home/me", "Server=x;Pwd=${DB_PWD};", "self._auth=Session12", "_auth=${NPM_AUTH}"):
        assert redact(text) == text


def test_env_files_are_found_at_any_depth_but_not_templates_or_those_of_dependencies(tmp_path):
    own = ["api/.env", "config/.env.production", "secrets.env", ".devcontainer/db.env"]
    for name in (*own, "api/.env.example", "node_modules/x/.env", "src/config.env.ts"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"PAY_SECRET={name}\n")
    (tmp_path / ".npmrc").write_text("//registry.example/:_auth=made-up\n")
    assert sorted(of_project(tmp_path)) == sorted([*own, "made-up"])


@pytest.mark.parametrize(
    "form",
    [
        "PGPASS={}",
        "DB_PW={}",
        "machine api.test login bob password {}",
        "<password>{}</password>",
        '<add key="ApiKey" value="{}" />',
        '{{"name":"Authorization","value":"Token {}"}}',
        "- name: DB_PASSWORD\n  value: {}",
        "CREATE USER app WITH PASSWORD '{}';",
        "page.fill('#password', '{}')",
        "https://blob.test/c?sv=2022&sig={}",
        '\x1b[34;1m"password"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m"{}"',
        "DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K={}",
    ],
)
def test_a_secret_is_found_as_other_formats_write_it(form):
    for text in (form.format(BODY), json.dumps(form.format(BODY))):
        assert list(find(text, {}))
        assert BODY not in redact(text)
        assert not list(find(redact(text), {}))


def test_a_placeholder_is_no_find_and_hides_none():
    text = "a://u:***@h a://u:<password>@h a://u:${DB_PASSWORD}@h <token>name</token> ['password', 'username']"
    assert list(find(text, {})) == []
    assert dict(find(f"{text} a://u:hunter2@h", {})).keys() == {"URL password"}


def test_a_servers_short_flags_and_url_hold_secrets_too():
    server = {"args": ["-p", "Sec03rT2yU9", "--port", "80801234"], "url": f"http://h/s/{BODY}/mcp"}
    assert in_settings(json.dumps({"mcpServers": {"db": server}})) == ["Sec03rT2yU9", BODY]
