import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_memory.text.secrets.scan import find_secrets, redact, redact_for_id
from pi_memory.text.secrets.turns import redact_turn
from tests.support.secrets import IN_SETTINGS

_random = random.Random(5)
WORD, PHRASE = "marma" + "lade", " ".join(["maple", "otter", "violin", "cloud"])
DASHED, HOME_MADE = PHRASE.replace(" ", "-"), "Falcon" + "2024!"
RANDOM = "".join(_random.choices(string.ascii_letters + string.digits, k=24))
HEX = "".join(_random.choices("0123456789abcdef", k=64))

DROPPED = [
    # Configuration, whatever its names.
    ("APP_ENV=production\nPORT=5433\nMAILER={}", WORD),
    ("smtp:\r\n  port: 587\r\n  relay: {}\r\n", WORD),
    ("data:\n  relay: {}", WORD),
    ("[remote]\nport = 22\nshared = {}", DASHED),
    ('{{\n  "debug": true,\n  "relay": "{}"\n}}', WORD),
    ("<relay>\n  <shared>{}</shared>\n</relay>", WORD),
    ("| env | password |\n|---|---|\n| qa | {} |", WORD),
    ("user,password\nann,{}", WORD),
    # A secret-like name, however its value is attached.
    (":smtp_pass => '{}',", WORD),
    ("PG_PW: ${{PG_PASS:-{}}}", WORD),
    ("requirepass {}", WORD),
    ('<entry key="db.pass">{}</entry>', WORD),
    ('os.environ.get("SMTP_PASSWORD", "{}")', WORD),
    ("I changed the root password to {}, so update the compose file", WORD),
    ("{} is the password for the test account", WORD),
    ("Client secret\n{}", DASHED),
    ("パスワードは{}です", WORD),
    ("pass\u200bword: {}", WORD),
    ("sudo will ask for a password, it's {}", WORD),
    ("put {} in as the webhook secret", DASHED),
    ("sign in as ann / {}", WORD),
    ("the token I got from them is {}", HEX[:40]),
    ("the pw might still be {}", WORD),
    ("use {} as both the user and the password", WORD),
    ("creds for the demo - ann:{}", WORD),
    ('keyStore.load(stream, "{}".toCharArray());', WORD),
    # Commands.
    ("mongosh -u ann -p {} shop", WORD),
    ("lftp -u ann,{} files.test", WORD),
    ("echo {} | kinit ann", WORD),
    ("vault kv put secret/shop relay={}", WORD),
    ("rabbitmqctl add_user ann {}", WORD),
    # No cue at all.
    ("try {} there", RANDOM),
    ("try {} there", HEX[:32]),
    ("try {} there", HOME_MADE),
    ("https://files.test/share/{}/view", RANDOM),
    # Phrases and codes.
    ("the passphrase is {}, I think", PHRASE),
    ("{}", " ".join([PHRASE] * 3)),
    ("my backup codes are\n1. {0}\n2. {0}", "4821" + "-" + "9930"),
]
KEPT = [
    "always set NODE_ENV=production when building",
    "set AWS_PROFILE=shop-staging before running terraform",
    "use port 5433",
    "we use POSTGRES_PASSWORD=postgres locally",
    "The password is hashed using bcrypt, and the token is short-lived.",
    "Secrets: never commit them.",
    "Read API_KEY from the environment.",
    "fix password reset flow",
    "the password manager is bitwarden, and tokens go in expo-secure-store",
    "the keys are derived deterministically",
    "the cache key is user-id-plus-locale",
    "Verification codes expire after 3600 seconds.",
    "make the tests pass, then do a two-pass migration",
    "log in with Google, not with email/password",
    "the admin/settings page is at app/login/page.tsx",
    "https://docs.test/guides/auth/tokens?page=2#refresh",
    "docker run -p 8080:80 -u node nginx:1.25 && mkdir -p build/out",
    'gh secret set NAME --body "$VALUE"',
    "pin actions/checkout@v4 and @types/node@20",
    f"the token bug came from {HEX[:40]}, revert it",
    f"git log {HEX[:40]}~3..HEAD and git show dfba5083",
    f"image sha256:{HEX}",
    "resume session 0199a213-81c0-7800-8aa1-bbab2a035a53",
    "test_ReturnsHTTP404WhenTheOrderIsMissingFromStore uses DateTime64",
    "```ts\nconst password = req.body.password;\nlet token: string = getToken(user);\n```",
    "```python\nself.client = client\napi_key = settings.api_key\n```",
    "PORT=5433\nDEBUG=true\nLOG_DIR=/var/log/shop\nAPI=https://api.test/v1\nTOKEN=$CI_TOKEN",
    "TypeError: undefined\n    at run (src/app.ts:3:9)",
]


def with_holes(text):
    return re.sub(r"\[redacted_secret:\w+\]", "?", text)


@pytest.mark.parametrize(("around", "value"), DROPPED + IN_SETTINGS)
def test_a_value_goes_and_everything_around_it_stays(around, value):
    assert with_holes(redact_turn(around.format(value))) == around.format("?")


def test_a_password_before_a_host_is_not_taken_for_a_mailbox():
    assert WORD not in redact_turn(f"govc ls -u 'ann@corp.test:{WORD}@vc.test'")


@pytest.mark.parametrize("text", KEPT)
def test_rules_paths_commands_hashes_and_code_stay_as_they_are(text):
    assert redact_turn(text) == text


@pytest.mark.parametrize(("around", "value"), IN_SETTINGS)
def test_a_detector_that_came_later_leaves_the_text_behind_an_id_alone(around, value):
    text = around.format(value)
    assert with_holes(redact(text)) == around.format("?")
    assert redact_for_id(text) == text
    assert redact_for_id(f"password: {HOME_MADE}") == "password: [redacted_secret:password]"


@pytest.mark.parametrize("crowd", ["pw:" * 30_000, "PW password" * 9_000], ids=["dense", "chain"])
def test_a_turn_that_takes_too_much_work_keeps_its_opening_lines(crowd):
    once = redact_turn(f"Why does this fail?\nDB_PW={WORD}\n{crowd}\nMAILER={WORD}")
    assert with_holes(once) == "Why does this fail?\nDB_PW=?\n?"
    assert redact_turn(once) == once


def test_a_long_log_about_logins_loses_only_its_secret():
    log = "12:00:01 INFO GET /orders answered for the user, whose session token is valid\n" * 1_200
    assert with_holes(redact_turn(f"{log}DB_PW={WORD}\nWhy?")) == f"{log}DB_PW=?\nWhy?"


fragments = st.one_of(
    st.text(max_size=8),
    st.sampled_from([around.format(value) for around, value in DROPPED + IN_SETTINGS] + KEPT),
    st.sampled_from(["password", "=", ": ", "\n", "|", '"', " ", "```", "[redacted_secret:jwt]"]),
)


@given(st.lists(fragments, max_size=8).map("".join))
def test_a_redacted_turn_is_not_changed_again(text):
    once = redact_turn(text)
    assert redact_turn(once) == once
    assert find_secrets(once) == []
