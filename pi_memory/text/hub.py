"""Where a model's files are in the Hugging Face cache, and how they get there."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pi_memory.model.errors import ModelUnavailable

# The thresholds and the small models in `policies/` were fitted to these weights.
REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}

_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def snapshots(name: str) -> list[Path]:
    """The pinned revision, then `main` as it was last fetched, which may have made stored vectors.

    It reads the hub's documented layout, which spares each prompt its client's import.
    """
    model = _cache() / f"models--{name.replace('/', '--')}"
    revisions = [REVISIONS[name]] if name in REVISIONS else []
    with suppress(OSError):
        revisions.append((model / "refs" / "main").read_text().strip())
    return [model / "snapshots" / revision for revision in revisions]


def download(name: str, tokenizer: str, weights: Sequence[str]) -> tuple[Path, Path]:
    """The first of `weights` that the model has, and its tokenizer."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if proxy := _proxy():
        # The client's Xet downloader makes connections of its own, not by the way that is tried.
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    revision = REVISIONS.get(name)
    try:
        # This fails at once where a download would go on trying for half a minute.
        url = hf_hub_url(name, tokenizer, revision=revision)
        get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        words = Path(hf_hub_download(name, tokenizer, revision=revision))
        for file in weights:
            try:
                return Path(hf_hub_download(name, file, revision=revision)), words
            except LocalEntryNotFoundError:  # the connection was lost, and the file may exist
                raise
            except EntryNotFoundError:
                continue
    except Exception as error:  # the client's errors differ between its HTTP back ends
        through = f" through the proxy {proxy}" if proxy else ""
        raise ModelUnavailable(
            f"The model {name} could not be downloaded{through} ({type(error).__name__})."
        ) from error
    raise ModelUnavailable(f"The model {name} has no ONNX weights.")


def _cache() -> Path:
    setting = os.environ.get
    home = setting("HF_HOME") or Path(setting("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    hub = setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    return Path(os.path.expandvars(Path(hub).expanduser()))


def _proxy() -> str | None:
    """The proxy that the way to the hub leads through, without its user and password."""
    from urllib.request import getproxies, proxy_bypass

    scheme, _, rest = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").partition("://")
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(rest.partition("/")[0]):
        return None
    return re.sub(r"^(\w+://)?.*@", r"\1", proxy)
