"""How secret scanning does on shapes that its detectors were not written for, and how it scales.

    python -m benchmarks.secrets

The samples are model-written and model-labelled, and were written after the detectors. Tuning a
detector on them would end their use as a measure: add new ones instead. Every key is made up.
"""

import base64
import json
import random
import string
import time
from collections.abc import Callable

from pi_memory.text.secrets import find_secrets, redact

_random = random.Random(2026)


def mixed(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(_random.choices(alphabet, k=length))


def hexadecimal(length: int) -> str:
    return mixed(length, "0123456789abcdef")


def uuid() -> str:
    return "-".join(hexadecimal(length) for length in (8, 4, 4, 4, 12))


def encoded(length: int) -> str:
    return base64.b64encode(_random.randbytes(length)).decode()


# Each is a line with a hole, and the secret that goes in it.
SECRETS = [
    ("The Shopify app connects with {}", "shp" + "at_" + hexadecimal(32)),
    ("Use {} when you call Linear", "lin" + "_api_" + mixed(40)),
    ("databricks configure --host https://dbc.test --token {}", "da" + "pi" + hexadecimal(32)),
    ("Notion integration: {}", "ntn" + "_" + mixed(46)),
    ("paste {} into Postman", "PM" + "AK-" + hexadecimal(24) + "-" + hexadecimal(34)),
    ("tailscale up --authkey {}", "tskey" + "-auth-" + mixed(12) + "-" + mixed(32)),
    ("My Replicate token is {} by the way", "r8" + "_" + mixed(37)),
    ("Grafana service account {}", "gl" + "sa_" + mixed(32) + "_" + hexadecimal(8)),
    ("DOPPLER_TOKEN={}", "dp" + ".st.prd." + mixed(43)),
    ("try the xAI key {} instead", "xai" + "-" + mixed(80)),
    ("SENTRY_DSN=https://{}@o1.ingest.test/42", hexadecimal(32)),
    ("DD_API_KEY: {}", hexadecimal(32)),
    ("heroku auth:token printed {}", uuid()),
    ("jdbc:postgresql://db/shop?user=app&password={}", mixed(10) + "4"),
    ("<password>{}</password>", mixed(11) + "#2"),
    ('<add key="SmtpSecret" value="{}" />', mixed(20)),
    ("PGPASSWORD={} psql -h db -U app", mixed(13) + "9"),
    ("ENV JWT_SIGNING_SECRET {}", encoded(32)),
    ("define('DB_PASSWORD', '{}');", mixed(12) + "$1"),
    ("  - name: STRIPE_SECRET\n    value: {}", mixed(32)),
    ("client-key-data: {}", encoded(120)),
    ('"auths": {{"registry.test": {{"auth": "{}"}}}}', encoded(27)),
    ("requests.get(url, auth=('deploy', '{}'))", mixed(14) + "3"),
    ("CREATE USER app IDENTIFIED BY '{}';", mixed(10) + "_8"),
    ("openssl pkcs12 -passin pass:{}", mixed(10) + "5"),
    ("log in as admin / {}", mixed(8) + "!9"),
    ("Das Passwort lautet {}", mixed(9) + "7!"),
    ("비밀번호는 {} 입니다", mixed(9) + "7!"),
    ("otpauth://totp/ci?secret={}", mixed(32, string.ascii_uppercase + "234567")),
    ("https://files.test/a.zip?sv=2024&sig={}", mixed(43) + "%3D"),
    ("git clone https://{}@git.test/acme/api", hexadecimal(40)),
    ("the wifi password is {}", "purple monkey dishwasher"),
    ("wallet seed: {}", "ripple lunar ozone gadget velvet canyon ethics marble tonic quiz"),
    ("wrangler secret put SESSION <<< {}", encoded(33)),
    ("PRIVATE-TOKEN: {}", mixed(20)),
]

HARMLESS = [
    f"integrity sha512-{encoded(64)}",
    f"Pin the image to node@sha256:{hexadecimal(64)}",
    f"The idempotency key {uuid()} was sent twice.",
    f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{encoded(36)} is the deploy key's public half",
    f"The request id was req_{mixed(24)}.",
    f"nextPageToken: {mixed(28)}",
    f"Cache key: v2-deps-{hexadecimal(16)}",
    f"data:image/png;base64,{encoded(90)}",
    f"The spreadsheet {mixed(44)} lists the key accounts.",
    "The token is HMAC-SHA256 over the body.",
    "The password is 12-64 characters long.",
    "password_hash = bcrypt.hashpw(password, salt)",
    "token = lexer.next_token()",
    "secret: db-credentials-v2",
    "secretKeyRef: {name: postgres15-auth, key: password}",
    "PARTITION_KEY=tenant_id#2024",
    "Design token: color.blue.500",
    "eos_token: <|im_end|>",
    "auth: OAuth2PasswordBearer = Depends(scheme)",
    "token: Erc20Token;",
    "Tests pass: 1204/1204",
    "First pass: O(n^2), second pass: O(n).",
    "The API key is per-environment, see docs/keys.md.",
    "PASSWORD_MIN_LENGTH=12",
    "credentials: 'same-origin'",
    "Use the bearer token from `aws sso login`.",
    "docker run -p 5432:5432 -e POSTGRES_PASSWORD=postgres postgres:16",
    "mysql -h db -P3306 -u root -p",
    "scikit-learn is imported as sk-learn-compatible-estimator-v2 here",
    "Open https://app.test:8443/users/@me/settings",
    "password: !vault |",
    "The secret is stored in op://dev/stripe/key2.",
    "令牌是JWT格式，有效期30分钟。",
    "パスワードは8文字以上にしてください。",
    "git checkout -b fix/PROJ-1234-refresh-token-race",
    "private_key = load_pem_private_key(pem, password=None)",
]

# What each long text repeats. The last six are aimed at the patterns themselves.
FILLERS = {
    "prose": lambda: f"Keep the API key out of logs, and rotate token {_random.random()} often. ",
    "base64": lambda: encoded(57),
    "minified JSON": lambda: json.dumps({"key": mixed(8), "id": uuid()}, separators=(",", ":")),
    "keys": lambda: f"gh{'p'}_{mixed(36)} ",
    "labels": lambda: "password=token:",
    "token beginnings": lambda: "-eyJ" + "sk-" + "AKIA",
    "addresses": lambda: "://a:b",
    "commands": lambda: "curl mysql login ",
    "key headers": lambda: "BEGIN PRIVATE" + " KEY ",
    "invisible": lambda: "k\u200be\u200by",
}


def survives(secret: str, text: str) -> bool:
    """Whether any six characters of the secret are still there."""
    return any(secret[at : at + 6] in text for at in range(len(secret) - 5))


def seconds(text: str, times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        redact(text)
    return (time.process_time() - started) / times


def filled(piece: Callable[[], str], length: int) -> str:
    return "".join(piece() for _ in range(length // len(piece()) + 1))[:length]


def main() -> None:
    missed = [line for line, key in SECRETS if survives(key, redact(line.format(key)))]
    alarms = [line for line in HARMLESS if find_secrets(line)]
    print(f"Removed {len(SECRETS) - len(missed)} of {len(SECRETS)} secrets. Missed:")
    print(*(f"  {line!r}" for line in missed), sep="\n")
    print(f"Flagged {len(alarms)} of {len(HARMLESS)} harmless lines:")
    print(*(f"  {line!r}" for line in alarms), sep="\n")

    print(f"\n{'CPU time':<18}{'100 kB':>10}{'1 MB':>10}{'ratio':>8}")
    for name, piece in FILLERS.items():
        small, large = seconds(filled(piece, 100_000), 3), seconds(filled(piece, 1_000_000))
        print(f"{name:<18}{small * 1e3:>7.0f} ms{large * 1e3:>7.0f} ms{large / small:>8.1f}")
    for text in (
        "mem_3fa9c01b77de",
        "Install packages with pnpm.",
        "Keep the API key out of logs.",
    ):
        print(f"{seconds(text, 5_000) * 1e6:5.1f} µs  {text}")


if __name__ == "__main__":
    main()
