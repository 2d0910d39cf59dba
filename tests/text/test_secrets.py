import random
import re
import string
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_memory.text.secrets.scan import find_secrets, redact

_random = random.Random(8)
HEX = "0123456789abcdef"
URL_SAFE = string.ascii_letters + string.digits + "-_"


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


KEYS = [
    ("api_key", "dp" + ".ct." + made_up(43)),
    ("api_key", "re" + "_" + made_up(8) + "_Q7" + made_up(22)),
    ("api_key", "key" + "-" + made_up(32, HEX)),
    ("api_key", "cio" + "7Q" + made_up(30, string.ascii_uppercase + "abc123")),
    ("api_key", "rnd" + "_" + made_up(28)),
    ("airtable_token", "pat" + made_up(14) + "." + made_up(64, HEX)),
    ("terraform_token", made_up(14) + ".atlas" + "v1." + made_up(67)),
    ("azure_secret", "abc8" + "Q~" + made_up(34)),
    ("dynatrace_token", "dt0" + "c01." + made_up(24).upper() + "." + made_up(64).upper()),
    ("webhook", "https://hooks.chat.test/services/" + made_up(26)),
    ("anthropic_key", "sk-" + "ant-api03-" + made_up(93, URL_SAFE)),
    ("openai_key", "sk-" + "proj-" + made_up(120, URL_SAFE)),
    ("openai_key", "sk-" + made_up(48)),
    ("openrouter_key", "sk-" + "or-v1-" + made_up(64, HEX)),
    ("github_token", "gh" + "p_" + made_up(36)),
    ("github_token", "github" + "_pat_" + made_up(22) + "_" + made_up(59)),
    ("gitlab_token", "gl" + "pat-" + made_up(20)),
    ("aws_key", "AK" + "IA" + made_up(16, string.ascii_uppercase + "234567")),
    ("azure_key", "Account" + "Key=" + made_up(86) + "=="),
    ("discord_token", "M" + made_up(23) + "." + made_up(6) + "." + made_up(38)),
    ("mailchimp_key", made_up(32, HEX) + "-us12"),
    ("pypi_token", "pypi-" + "AgEIcHlwaS5vcmc" + made_up(90)),
    ("sendgrid_key", "SG" + "." + made_up(22) + "." + made_up(43)),
    ("slack_token", "xo" + "xb-" + made_up(12, string.digits) + "-" + made_up(24)),
    (
        "slack_token",
        "https://hooks." + f"slack.com/services/T0{made_up(8)}/B0{made_up(8)}/{made_up(24)}",
    ),
    ("square_token", "sq0" + "csp-" + made_up(43)),
    ("twilio_key", "S" + "K" + made_up(32, HEX)),
    ("stripe_key", "sk" + "_live_" + made_up(99)),
    ("stripe_key", "wh" + "sec_" + made_up(32)),
    ("google_key", "AI" + "za" + made_up(35)),
    ("huggingface_token", "hf" + "_" + made_up(34)),
    ("npm_token", "npm" + "_" + made_up(36)),
    ("groq_key", "gsk" + "_" + made_up(52)),
    ("digitalocean_token", "dop" + "_v1_" + made_up(64, HEX)),
    ("vault_token", "hvs" + "." + made_up(90)),
    ("telegram_token", made_up(9, "123456789") + ":AA" + made_up(33)),
    ("jwt", "ey" + f"J{made_up(30)}.eyJ{made_up(50)}.{made_up(43)}"),
    ("api_key", "acme" + "_live_" + made_up(32)),
    ("api_key", "zed" + "_" + "7Qx2LMp9" * 5),
    ("api_key", "tskey" + "-auth-" + made_up(12) + "-" + made_up(32)),
    ("api_key", "sbp" + "_" + made_up(40, HEX)),
    ("shopify_token", "shp" + "at_" + made_up(32, HEX)),
    ("databricks_token", "da" + "pi" + made_up(32, HEX)),
    ("postman_key", "PM" + "AK-" + made_up(24, HEX) + "-" + made_up(34, HEX)),
]
PASSWORD = "Tr" + "0ub4dor&3"
LABELLED = [
    ("DB_PASSWORD={}", PASSWORD),
    ("Server=db;Password={};Encrypt=true", "1qaz" + "wsx!"),
    ('{{"password": "{}", "user": "ci"}}', PASSWORD),
    ('{{\\"password\\":\\"{}\\"}}', PASSWORD),
    ("**Password:** {}", PASSWORD),
    ("The staging password is {}.", "hunter" + "2"),
    ("the password for the staging database is {}, keep it safe", PASSWORD),
    ("Use {} as the admin password.", PASSWORD),
    ("passphrase: {}", "-".join(["maple", "otter", "violin", "cloud"])),
    ("数据库密码是{}，不要外传", PASSWORD),
    ("パスワードは{}です", PASSWORD),
    ("postgres://app:{}@db.internal:5432/app", "p@ss/w" + "0rd!"),
    ("redis://:{}@cache:6379", made_up(12)),
    ("Authorization: Bearer {}", made_up(40)),
    ("Authorization: Basic {}", made_up(26) + "=="),
    ("X-Api-Key: {}", made_up(32, HEX)),
    ("https://api.test/v1/items?access_token={}&page=2", made_up(30)),
    ("export AWS_SECRET_ACCESS_KEY={}", made_up(20) + "/" + made_up(19)),
    ("curl -s -u deploy:{} https://ci.test", made_up(12)),
    ("mysql -u root -p{} shop", PASSWORD),
    ("Cookie: theme=dark; sessionid={}; lang=en", made_up(32)),
    ("client_secret = '{}'", made_up(24)),
    ("token: {} # pragma: allowlist secret", made_up(300)),
    ("Here is the key we got from the vendor, {} for now", made_up(44)),
    ("<password>{}</password>", PASSWORD),
    ('<add key="SmtpSecret" value="{}" />', PASSWORD),
    ("- name: DB_PASSWORD\n  value: {}", PASSWORD),
    ("define('DB_PASSWORD', '{}');", PASSWORD),
    ("requests.get(url, auth=('deploy', '{}'))", PASSWORD),
    ("CREATE USER app IDENTIFIED BY '{}';", PASSWORD),
    ("db.internal:5432:shop:app:{}", PASSWORD),
    ("sqlcmd -S db -U sa -P '{}'", PASSWORD),
    ("keytool -list -storepass {}", PASSWORD),
    ("htpasswd -b .htpasswd admin {}", PASSWORD),
    ("echo {} | docker login -u ci --password-stdin", PASSWORD),
    ('ConvertTo-SecureString "{}" -AsPlainText', PASSWORD),
    ("smtp.login('bot@shop.test', '{}')", PASSWORD),
    ("pw for the router: {}", PASSWORD),
    ("La password è {}", PASSWORD),
    ("log in as admin / {}", PASSWORD),
    ("Das Passwort lautet {}", PASSWORD),
    ("비밀번호는 {} 입니다", PASSWORD),
    ("git clone https://{}@git.test/acme/api", made_up(40, HEX)),
    ("Deploy with DB_PASSWORD={} from now on.", "maple" + "otterviolin"),
    ('password: "{}"', "qZyyLoaGF" + "OBQToEDnz"),
]
HARMLESS = [
    "mem_3fa9c01b77de",
    "2026-06-03T14:20:00.123456+00:00",
    made_up(64, HEX),
    "0199a213-81c0-7800-8aa1-bbab2a035a53:0199a213-81c0-7800-8aa1-bbab2a035a54",
    "toolu_01" + made_up(22),
    made_up(44),
    "/home/dev/src/auth/token_store/0199a213-81c0-7800-8aa1-bbab2a035a53.jsonl",
    f"The key decisions are in https://docs.test/document/d/{made_up(44)}/edit",
    "git@github.com:acme/api.git and ssh://git@host.test:2222/acme/api",
    "http://localhost:3000/@vite/client",
    f"The token fix is in commit {made_up(40, HEX)}.",
    "The token is RS256-signed and the password is bcrypt-hashed.",
    "The secret is base64-encoded; the API key is 32-byte.",
    "password = os.environ['DB_PASSWORD']",
    "token = get_token(user1)",
    "const token = process.env.S3_TOKEN;",
    "token: Optional[str] = None",
    "API_KEY=$OPENAI_API_KEY and TOKEN=${{ secrets.NPM_TOKEN }}",
    "password: <your password>",
    "api_key: sk-" + "x" * 40,
    "postgres://postgres:postgres@localhost/test",
    "postgres://user:${PASSWORD}@localhost/test",
    "max_tokens=4096 and token: 100000",
    "Use hf_hub_download_with_retries and npm_config_registry_override.",
    "See task-management-for-large-teams-2024 and risk-assessment-of-version-2-rollout.",
    "Never commit a file that starts with -----BEGIN RSA " + "PRIVATE KEY-----.",
    "Basic authentication/authorization is required.",
    "Users are identified by 'email' in the export.",
    "continuationToken=" + made_up(28),
    "echo $TOKEN | docker login -u ci --password-stdin",
    "Call ciobanuReportGeneratorV2Factory, and see https://hooks.chat.test/docs/getting-started.",
    "PWD=/home/dev1/project",
    "CSRF_TOKEN=disabled SECOND_PASS=true MAX_TOKEN=4096 DB_PASSWORD=config.db.password",
    'ENV API_TOKEN $API_TOKEN and echo "::add-mask::$KEY" and gh secret set KEY --body "$KEY"',
    "Connect with user:password@tcp(host)/db, or sqlplus user/password@orcl.",
    'variable "token_ttl" { default = "weekly" }',
    "密码是必填项。",
    "nextPageToken: " + made_up(28),
    "credentials = base64.b64encode(pair.encode()).decode()",
    "PARTITION_KEY=tenant_id#2024",
    "Design token: color.blue.500",
    "auth: OAuth2PasswordBearer = Depends(scheme)",
    "token: Erc20Token; secret: getSecretFromAWSVault; password: SecureString",
    "First pass: O(n^2), second pass: O(n).",
    "test_ReturnsHTTP404WhenTheOrderIsMissingFromStore",
    "fields = ('password', 'password2', 'email')",
]


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
@pytest.mark.parametrize("around", ["{}", "Use {} here.", "请用{}登录", '"one\\n{}"', "X={}"])
def test_a_vendors_key_is_replaced_whole(kind, key, around):
    assert redact(around.format(key)) == around.format(f"[redacted_secret:{kind}]")


@pytest.mark.parametrize(("around", "value"), LABELLED, ids=[around for around, _ in LABELLED])
def test_a_labelled_value_is_replaced_and_its_label_kept(around, value):
    assert re.sub(r"\[redacted_secret:\w+\]", "?", redact(around.format(value))) == around.format(
        "?"
    )


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_comes_back_unchanged(text):
    assert redact(text) == text


@pytest.mark.parametrize("sort", ["", "RSA ", "ENCRYPTED ", "OPENSSH "])
def test_a_private_key_goes_up_to_its_footer_or_the_end_of_the_text(sort):
    start = f"-----BEGIN {sort}PRIVATE KEY-----\n{made_up(64)}\n{made_up(30)}"
    whole = f"Key:\n{start}\n-----END {sort}PRIVATE KEY-----\nDone."
    assert redact(whole) == "Key:\n[redacted_secret:private_key]\nDone."
    assert redact(start) == "[redacted_secret:private_key]"


@given(st.sampled_from(KEYS), st.integers(1, 19), st.sampled_from("\u200b\u00ad\ufeff\U000e0041"))
def test_an_invisible_character_does_not_hide_a_key(sample, at, unseen):
    kind, key = sample
    text = f"{unseen}a {unseen}{key[:at]}{unseen}{key[at:]}{unseen} b"
    assert redact(text) == f"{unseen}a {unseen}[redacted_secret:{kind}]{unseen} b"


def test_a_finding_holds_a_position_and_never_the_value():
    kind, key = KEYS[0]
    (finding,) = find_secrets(f"use {key}")
    assert (finding.kind, finding.start, finding.end) == (kind, 4, 4 + len(key))
    assert key[20:26] not in repr(finding)


fragments = st.one_of(
    st.text(max_size=8),
    st.sampled_from([key for _, key in KEYS] + [a.format(v) for a, v in LABELLED] + HARMLESS),
    st.sampled_from(["password=", "token: ", "://a:", "@b", '"', " ", "[redacted_secret:jwt]"]),
)


@given(st.lists(fragments, max_size=8).map("".join))
def test_redacted_text_holds_no_finding_and_is_not_changed_again(text):
    once = redact(text)
    assert find_secrets(once) == []
    assert redact(once) == once
    assert (once == text) == (find_secrets(text) == [])


@given(st.lists(fragments, max_size=4).map("".join), st.sampled_from(KEYS))
def test_a_key_is_removed_whatever_comes_before_it(before, sample):
    assert not redact(f"{before} {sample[1]}").endswith(sample[1][-6:])


def test_threads_find_the_same_secrets():
    texts = [f"use {key}" for _, key in KEYS] * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(redact, texts)) == [f"use [redacted_secret:{k}]" for k, _ in KEYS] * 10


def run_fresh(code, texts):
    program = (
        f"import sys\nfrom pi_memory.text.secrets.scan import redact\ntexts = {texts!r}\n{code}"
    )
    done = subprocess.run([sys.executable, "-"], input=program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_ordinary_text_does_not_load_the_pattern_catalogue():
    code = "[redact(text) for text in texts]\nprint('detect_secrets' in sys.modules)"
    assert run_fresh(code, HARMLESS) == "False"
    assert run_fresh(code, [key for _, key in KEYS]) == "True"


def test_scanning_reaches_no_network():
    # Importing urllib3 binds a socket to ::1 to see whether IPv6 works; nothing is sent.
    code = (
        "events = set()\n"
        "sys.addaudithook(lambda event, _: events.add(event))\n"
        "[redact(text) for text in texts]\n"
        "print(events & {'socket.connect', 'socket.getaddrinfo', 'socket.sendto'})"
    )
    assert run_fresh(code, [key for _, key in KEYS]) == "set()"
