"""How many made-up secrets are removed, how much harmless text is touched, and how both scale.

    python -m benchmarks.secrets [DATA] [--misses]

The samples are model-written and model-labelled. Tune on the development set only: the held-out
set is a measure until someone reads its misses, and then needs replacing. Every key is made up.
"""

import argparse
import base64
import json
import random
import re
import string
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import DEVELOPMENT, read_lines
from pi_memory.engine import Engine
from pi_memory.model.turn import Role, Turn
from pi_memory.retain.capture.turns import capture
from pi_memory.text.secrets.scan import find_secrets, redact
from pi_memory.text.secrets.turns import redact_turn

HELD_OUT = Path(__file__).parent / "held_out"
# Each shape is filled this many times, since a result can turn on the value.
DRAWS = 5

_random = random.Random(2026)


def mixed(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(_random.choices(alphabet, k=length))


def hexadecimal(length: int) -> str:
    return mixed(length, "0123456789abcdef")


def uuid() -> str:
    return "-".join(hexadecimal(length) for length in (8, 4, 4, 4, 12))


def encoded(length: int) -> str:
    return base64.b64encode(_random.randbytes(length)).decode()


WORDS = """marmalade falcon thunder biscuit orchid walnut lantern pelican saffron glacier mustang
violin harbor cactus dragon pumpkin sapphire tornado whisker bamboo meadow copper monkey sunshine
winter rocket purple garden silver morning butterfly chocolate liverpool phoenix captain"""
SHORT_WORDS = """absorb acid bench canal dawn eagle fabric gadget half icon jazz kite label mango
napkin oak panda quiz radar salad tackle umbrella vacuum wagon yard zebra above ready open"""
LEET = str.maketrans("aeios", "43105")


def words(count: int, joint: str, among: str = WORDS) -> str:
    return joint.join(_random.sample(among.split(), count))


def human() -> str:
    """A password as a person makes one."""
    word, number = words(1, ""), str(_random.choice((7, 42, 99, 123, 1987, 2024)))
    return _random.choice(
        (
            f"{word.title()}{number}!",
            f"{word.title()}{_random.choice('@#_')}{number}",
            f"{word}{number}",
            f"{word.title().translate(LEET)}!",
            f"{words(2, ' ').title().replace(' ', '')}{number}",
        )
    )


# What goes in a hole such as «word» of a set's file.
VALUES: dict[str, Callable[[], str]] = {
    "word": lambda: words(1, ""),
    "run": lambda: words(3, ""),
    "dashed": lambda: words(3, "-"),
    "dotted": lambda: words(3, "."),
    "phrase": lambda: words(4, " "),
    "mnemonic": lambda: words(12, " ", SHORT_WORDS),
    "human": human,
    "symbols": lambda: mixed(20, string.ascii_letters + string.digits + "!#$%^&*()-_+~"),
    "alnum": lambda: mixed(_random.choice((20, 32, 40))),
    "lower": lambda: mixed(16, string.ascii_lowercase + string.digits),
    "upper": lambda: mixed(24, string.ascii_uppercase + string.digits),
    "base32": lambda: mixed(32, string.ascii_uppercase + "234567"),
    "base64": lambda: encoded(_random.choice((18, 32))),
    "hex": lambda: hexadecimal(_random.choice((32, 40, 64))),
    "uuid": uuid,
    "digits": lambda: mixed(6, string.digits),
    "code": lambda: "-".join(mixed(4, string.ascii_uppercase + string.digits) for _ in range(3)),
    "quads": lambda: " ".join(mixed(4, string.ascii_lowercase) for _ in range(4)),
    "quadsdashed": lambda: "-".join(mixed(4, string.ascii_lowercase) for _ in range(4)),
    "dottedkey": lambda: f"{mixed(6).lower()}.{mixed(16).lower()}",
}
# A shape, a text of that shape, and the secrets in the text.
Sample = tuple[str, str, list[str]]


def samples_in(folder: Path) -> list[Sample]:
    shapes = (folder / "secrets.txt").read_text(encoding="utf-8").strip().split("\n---\n")
    return [sample_of(shape) for shape in shapes for _ in range(DRAWS)]


def sample_of(shape: str) -> Sample:
    parts = re.split(r"«(\w+)»", shape)
    parts[1::2] = [VALUES[kind]() for kind in parts[1::2]]
    return shape, "".join(parts), parts[1::2]


# More of the development set. Each is a line with a hole, and the secret that goes in it.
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

# What each long text repeats. From "labels" on, they are aimed at the patterns themselves.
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
    "settings": lambda: f"NAME_{mixed(3)}={mixed(5)}\n",
    "table": lambda: "| password | value |\n",
    "flags": lambda: "secret set -p -u a:b echo ",
    "quotes": lambda: "login('\"",
    "codes": lambda: "backup codes 1234 seed is pin ",
    "names": lambda: ":key_",
    "short labels": lambda: "pw:",
    "chains": lambda: f"\t{mixed(5, string.ascii_lowercase)}PW",
    "spaces": lambda: "key" + " " * 997,
    "invisible": lambda: "k\u200be\u200by",
}


def survives(sample: Sample, text: str) -> bool:
    """Whether any six characters of a secret are still there, other than by coincidence."""
    shape, _, secrets = sample
    pieces = (secret[at : at + 6] for secret in secrets for at in range(max(1, len(secret) - 5)))
    return any(piece in text and piece not in shape for piece in pieces)


def as_stored(texts: list[str]) -> list[str]:
    """Each text as the store holds it once it has been captured as a live prompt."""
    turns = [Turn(conversation=str(at), role=Role.USER, text=it) for at, it in enumerate(texts)]
    with TemporaryDirectory() as scratch, Engine(Path(scratch, "home"), scratch) as engine:
        capture(engine, turns, live=True)
        held = (engine.store.turns.of(engine.place, it.conversation) for it in turns)
        return [turn.text for (turn,) in held]


def share(name: str, count: int, total: int) -> None:
    print(f"{name:<58}{count:>6} of {total:<6}{count / total:>7.1%}")


def report_secrets(name: str, samples: list[Sample], *, misses: bool) -> None:
    stored = zip(samples, as_stored([text for _, text, _ in samples]), strict=True)
    missed = [text for sample, text in stored if survives(sample, text)]
    in_notes = sum(not survives(sample, redact(sample[1])) for sample in samples)
    refused = sum(bool(find_secrets(text)) for _, text, _ in samples)
    share(f"{name}: removed from stored turns", len(samples) - len(missed), len(samples))
    share(f"{name}: refused in a record", refused, len(samples))
    share(f"{name}: removed from a note", in_notes, len(samples))
    if misses:
        print(*(f"  {text!r}" for text in missed), sep="\n")


def report_harmless(name: str, texts: list[str]) -> None:
    share(f"{name}: refused in a record", sum(bool(find_secrets(it)) for it in texts), len(texts))
    share(f"{name}: changed in a turn", sum(redact_turn(it) != it for it in texts), len(texts))


def report_real(data: Path) -> None:
    files = sorted((data / "instructions").glob("*.txt"))
    lines = [it for file in files for it in file.read_text("utf-8").splitlines() if it.strip()]
    points, prompts = [], {}
    for project in sorted(path.parent for path in (data / "real").glob("*/lasting.jsonl")):
        points += read_lines(project / "lasting.jsonl")
        prompts |= {it["id"]: it for it in read_lines(project / "prompts.jsonl")}
    report_harmless("lines of instruction files", lines)
    report_harmless("lasting points", [it["rule"] for it in points])
    clear = [
        (it["quote"], prompts[it["prompt"]]["text"]) for it in points if it["grade"] == "clear"
    ]
    changed = sum(quote in text and quote not in redact_turn(text) for quote, text in clear)
    share("clear points whose quote is changed in its turn", changed, len(clear))
    for name, field in (("prompts", "text"), ("replies", "before")):
        texts = [it[field] for it in prompts.values() if it[field]]
        changed = sum(redact_turn(text) != redact(text) for text in texts)
        share(f"real {name} changed by the stricter pass", changed, len(texts))


def seconds(scan: Callable[[str], str], text: str, times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        scan(text)
    return (time.process_time() - started) / times


def filled(piece: Callable[[], str], length: int) -> str:
    return "".join(piece() for _ in range(length // len(piece()) + 1))[:length]


def report_speed(scan: Callable[[str], str]) -> None:
    print(f"\n{scan.__name__ + ', CPU time':<24}{'10 kB':>10}{'100 kB':>10}{'ratio':>8}")
    for name, piece in FILLERS.items():
        small = seconds(scan, filled(piece, 10_000), 3)
        large = seconds(scan, filled(piece, 100_000))
        print(f"{name:<24}{small * 1e3:>7.0f} ms{large * 1e3:>7.0f} ms{large / small:>8.1f}")
    for text in ("Install packages with pnpm.", "Keep the API key out of logs."):
        print(f"{seconds(scan, text, 2_000) * 1e6:5.1f} µs  {text}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.secrets", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of evaluation sets")
    parser.add_argument("--misses", action="store_true", help="list the development set's misses")
    arguments = parser.parse_args()
    if arguments.data and not all(
        (arguments.data / it).is_dir() for it in ("real", "instructions")
    ):
        parser.error(f"{arguments.data} lacks real/ or instructions/. Give the folder with both.")
    report_secrets("held out", samples_in(HELD_OUT), misses=False)
    lines = [(line, line.format(key), [key]) for line, key in SECRETS]
    report_secrets("development", samples_in(DEVELOPMENT) + lines, misses=arguments.misses)
    report_harmless("harmless lines that look like secrets", HARMLESS)
    if arguments.data:
        report_real(arguments.data)
    report_speed(redact)
    report_speed(redact_turn)


if __name__ == "__main__":
    main()
