"""Finding and fetching the model. The hub's client reads its settings once, so each run is new."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from pi_memory.text import hub
from pi_memory.text.embedder import DEFAULT_MODEL, load_embedder
from tests.support import network

PINNED = hub.REVISIONS[DEFAULT_MODEL]
FOLDER = "models--Xenova--all-MiniLM-L6-v2"
RULE = "Money is an integer number of cents."


@pytest.fixture
def snapshot(monkeypatch, tmp_path):
    """The real model, which is then out of sight."""
    load_embedder()
    found = hub.snapshots(DEFAULT_MODEL)[0]
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    return found


@pytest.fixture
def served(snapshot, monkeypatch):
    with network.hub(snapshot) as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://localhost:{server.port}")
        yield server


def run(*words, **settings):
    command = [sys.executable, "-m", "pi_memory", *words]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


def cache_as_main(snapshot, cache, commit):
    shutil.copytree(snapshot, cache / FOLDER / "snapshots" / commit)
    (cache / FOLDER / "refs").mkdir()
    (cache / FOLDER / "refs" / "main").write_text(commit)


def test_the_pinned_revision_is_downloaded_through_a_socks_proxy(served, repo):
    with network.socks_proxy(served.port) as proxy:
        ran = run("remember", RULE, "--json", ALL_PROXY=f"socks5://127.0.0.1:{proxy.port}")
    assert not json.loads(ran.stdout)["vector_pending"], ran.stderr
    assert set(served.asked) == {PINNED}
    assert set(proxy.asked) == {"localhost"}
    assert load_embedder(download=False).embed(RULE).shape == (384,)


def test_a_dead_proxy_is_named_without_its_password_and_is_not_retried(served, repo):
    with network.dead_proxy(silent=False) as proxy:
        ran = run("remember", RULE, ALL_PROXY=f"http://ann:s3@cret@127.0.0.1:{proxy.port}")
    assert ran.returncode == 0
    assert f"through the proxy http://127.0.0.1:{proxy.port} " in " ".join(ran.stderr.split())
    assert "cret" not in ran.stderr
    assert sum(b"/resolve/" in line for line in proxy.asked) == 1


def test_a_silent_network_is_waited_for_once_and_then_only_by_reindex(served, repo):
    with network.dead_proxy(silent=True) as proxy:
        dead = {"ALL_PROXY": f"http://127.0.0.1:{proxy.port}", "HF_HUB_ETAG_TIMEOUT": "2"}
        run("remember", RULE, **dead)
        proxy.asked.clear()
        ran = run("search", "cents", **dead)
    assert not proxy.asked
    assert RULE in ran.stdout
    assert "proxy" in ran.stderr
    assert json.loads(run("reindex", "--json").stdout)["embedded"] == 1


@pytest.mark.parametrize("commit", [PINNED, "0" * 40])
def test_a_model_that_was_fetched_as_main_needs_no_download(snapshot, tmp_path, commit):
    cache_as_main(snapshot, tmp_path / "cache" / "hub", commit)
    assert load_embedder(download=False).fingerprint == load_embedder(str(snapshot)).fingerprint


def test_a_newer_main_in_the_shared_cache_does_not_replace_the_pinned_model(snapshot, tmp_path):
    cache = tmp_path / "cache" / "hub"
    cache_as_main(snapshot, cache, "0" * 40)
    (cache / FOLDER / "snapshots" / ("0" * 40) / "onnx" / "model_quantized.onnx").write_text("new")
    shutil.copytree(snapshot, cache / FOLDER / "snapshots" / PINNED)
    assert load_embedder(download=False).fingerprint == load_embedder(str(snapshot)).fingerprint


@pytest.mark.parametrize(
    "settings",
    [
        {"HUGGINGFACE_HUB_CACHE": "~/older"},
        {"HUGGINGFACE_HUB_CACHE": "~/older", "HF_HUB_CACHE": "$HOME/newer"},
        {"HF_HOME": "$HOME/models"},
    ],
)
def test_the_cache_is_where_the_hubs_client_has_it(snapshot, monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    ask = "from huggingface_hub.constants import HF_HUB_CACHE; print(HF_HUB_CACHE)"
    theirs = subprocess.check_output([sys.executable, "-c", ask], text=True).strip()
    assert str(hub.snapshots(DEFAULT_MODEL)[0].parents[2]) == theirs
