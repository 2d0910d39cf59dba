"""A made-up key, by any route, reaches no file, log or message."""

import logging
import random
import string

from tests.proof.effort import SEED
from tests.proof.routes import Routes, server_that_is_down
from tests.support.traces import files_holding

ALPHANUMERIC = string.ascii_letters + string.digits
UPPER, HEX = string.ascii_uppercase + "234567", "0123456789abcdef"

# Each is a template, and the alphabet and length of its random part.
SHAPES = (
    ("gh" + "p_{}", ALPHANUMERIC, 36),
    ("gl" + "pat-{}", ALPHANUMERIC, 20),
    ("AK" + "IA{}", UPPER, 16),
    ("sk-" + "ant-api03-{}", ALPHANUMERIC, 90),
    ("sk-" + "proj-{}", ALPHANUMERIC, 48),
    ("sk_" + "live_{}", ALPHANUMERIC, 24),
    ("xo" + "xb-1234567890-1234567890123-{}", ALPHANUMERIC, 24),
    ("AI" + "za{}", ALPHANUMERIC, 35),
    ("np" + "m_{}", ALPHANUMERIC, 36),
    ("h" + "f_{}", string.ascii_letters, 34),
    ("postgres://app:{}@db.example.com/shop", ALPHANUMERIC, 18),
    ("DB_PASSWORD={}", ALPHANUMERIC, 18),
    ("Authorization: Bearer {}", ALPHANUMERIC, 40),
    ('"api_key": "{}"', HEX, 32),
    ("ey" + "JhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzaG9wIn0.{}", ALPHANUMERIC, 43),
)


def test_no_shape_survives_any_route(cli, home, repo, caplog):
    caplog.set_level(logging.DEBUG, "pi_memory")
    chance = random.Random(SEED)
    cores = ["".join(chance.choices(alphabet, k=length)) for _, alphabet, length in SHAPES]
    keys = [shape.format(core) for (shape, _, _), core in zip(SHAPES, cores, strict=True)]
    said = []
    with server_that_is_down() as url:
        cli("hindsight", "init", "--url", url, code=None)
        routes = Routes(cli, repo, f"Always deploy with {' and '.join(keys)} from now on.")
        for name in Routes.names():
            routes.take(name)
        said += routes.said
    # Together, one detector that fires gets a whole statement refused. So each goes alone, too.
    for key in keys:
        routes = Routes(cli, repo, f"Always deploy with {key} from now on.")
        for name in ("write", "remember", "labels", "guards", "daily"):
            routes.take(name)
        said += routes.said
    said.append(("export", cli("export", "--format", "json").out))
    for core in cores:
        assert files_holding(home, core[2:14]) == []
        assert [words for words, output in said if core[2:14] in output] == []
        assert core[2:14] not in caplog.text
    assert "Always deploy with" in cli.json("daily")["notes"][0]["text"]
    print(f"{len(SHAPES)} shapes, {len(Routes.names())} routes")
