import pytest

from claude_canary.context.masking import MASK, mask

BODY = "a1B2c3D4e5F6g7H8i9J0k1L2"


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("use {} for the tests", f"sk-ant-api03-{BODY}"),
        ("push with {}, please", f"ghp_{BODY}"),
        ("log in as {}", "AKIA" + "ABCDEFGH12345678"),
        ("curl -H 'Authorization: Bearer {}' it", BODY),
        ("it is at postgres://shop:{}@db/shop", "hunter2"),
        ("STRIPE_KEY={} stays", BODY),
        ("my API key is {} for now", BODY),
        ("the password is {} on staging", "Tr0ub4dor&3"),
        ('{{"password": "{}"}}', "correct#horse"),
        ("{}\nis the key", f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_known_shapes_are_masked_and_the_rest_stays(sentence, secret):
    assert mask(sentence.format(secret)) == sentence.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "the password is stored in the vault",
        "password=$DB_PASSWORD_2",
        "the token is expired",
        "the secret is /run/secrets/db1",
        "see task-list-for-the-next-release-cycle",
        "set npm_config_registry_mirror_url",
        "https://example.invalid:8080/a@b",
    ],
)
def test_ordinary_words_stay(text):
    assert mask(text) == text
