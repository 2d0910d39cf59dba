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

from pi_memory.text.secrets.scan import find_secrets, redact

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
    ("Linear: {}", "lin" + "_api_" + mixed(40)),
    ("use {} for Replicate", "r8" + "_" + mixed(37)),
    ("the Grok one is {}", "xai" + "-" + mixed(80)),
    ("Neon gave me {}", "napi" + "_" + mixed(64, string.ascii_lowercase + string.digits)),
    ("PostHog: {}", "phx" + "_" + mixed(43)),
    ("nuget push app.nupkg -k {}", "oy2" + mixed(43, string.ascii_lowercase + string.digits)),
    ("oc login --token={}", "sha256" + "~" + mixed(43)),
    ("wandb login {}", hexadecimal(40)),
    ("ngrok config add-authtoken {}", mixed(27) + "_" + mixed(21)),
    ("Honeycomb wants {}", "hcaik" + "_" + mixed(58, string.ascii_lowercase + string.digits)),
    ("SENTRY_DSN=https://{}@o1.ingest.test/42", hexadecimal(32)),
    ("DD_API_KEY={}", hexadecimal(32)),
    ("RAILS_MASTER_KEY={}", hexadecimal(32)),
    ("APP_KEY=base64:{}", encoded(32)),
    ("client-key-data: {}", encoded(120)),
    ('"auths": {{"registry.test": {{"auth": "{}"}}}}', encoded(24)),
    ("Server=db;User Id=sa;Password={};Encrypt=true", mixed(11) + "!3"),
    ("jdbc:mysql://db/shop?user=app&password={}", mixed(13) + "5"),
    ("PGPASSWORD={} psql -h db", mixed(13) + "5"),
    ("mongosh -u admin -p {}", mixed(13) + "5"),
    ("ldapsearch -D cn=admin -w {}", mixed(11) + "9"),
    ("openssl pkcs12 -passin pass:{}", mixed(11) + "9"),
    ("zip -P {} dump.zip dump.sql", mixed(11) + "9"),
    ("requirepass {}", mixed(23) + "1"),
    ("psk={}", mixed(15) + "4"),
    ("PrivateKey = {}", encoded(32)),
    ("new Stripe('{}')", "rk" + "_prod_" + mixed(32)),
    ("hmac.new(b'{}', body, 'sha256')", mixed(31) + "0"),
    ("otpauth://totp/shop?secret={}", mixed(32, string.ascii_uppercase + "234567")),
    ("https://files.test/a.zip?X-Amz-Signature={}", hexadecimal(64)),
    ("| staging | admin | {} |", mixed(9) + "!2"),
    ("the wifi code's {}", mixed(9) + "!2"),
    ("Hasło to {}", mixed(9) + "7!"),
    ("the disk unlocks with {}", "purple monkey dishwasher"),
    ("recovery code {}", "-".join(hexadecimal(5) for _ in range(4))),
]

HARMLESS = [
    f"integrity sha384-{encoded(48)}",
    f"The Stripe price is price_{mixed(24)}.",
    f"Checkout session cs_{mixed(58)} expired.",
    f"The trace id was {hexadecimal(32)}; the auth span is slow.",
    f"The signing key's fingerprint is {hexadecimal(40).upper()}.",
    f"KMS_KEY_ID={uuid()}",
    f"syncToken={mixed(40)}",
    f"The CID is Qm{mixed(44)}.",
    f"Bundle assets/index-{mixed(8)}.js holds the login page.",
    f"reCAPTCHA site key: 6L{mixed(38)}",
    "The password reset link lasts 24h.",
    "password: z.string().min(12)",
    "passwordField: UITextField!",
    "<password>${env.MAVEN_PASSWORD}</password>",
    "secretName: tls-wildcard-2026",
    "token_type: Bearer",
    "The token is valid for 3600s.",
    "TOKEN=$(gcloud auth print-access-token)",
    "api_key=settings.OPENAI_API_KEY",
    "SECRET_KEY=development",
    "existingSecret: redis7-auth",
    "auth: aws-sigv4",
    "The secret is HKDF-derived from the root key.",
    "pad_token: [PAD]",
    "S3_KEY=exports/2026/q1.csv",
    "password_encryption = scram-sha-256",
    "ssh -i ~/.ssh/id_ed25519 deploy@10.0.0.7",
    "mongodb://localhost:27017/?authSource=admin",
    "curl -u $USER:$TOKEN https://ci.test",
    "The pw field is type=password2 in the old form.",
    "The login is email / password.",
    "Das Passwort ist mindestens 12 Zeichen lang.",
    "密钥是每90天轮换一次的。",
    "migration_20260412AddUserTokensTableV2Index",
    "Pass --token-file /run/secrets/ci to the runner.",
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
