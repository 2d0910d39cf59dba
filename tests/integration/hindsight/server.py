"""A real Hindsight with PostgreSQL on loopback. It needs no LLM, model or account.

Try things by hand with `python -m tests.integration.hindsight.server`.
"""

import json
import math
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.hindsight.gate import API_KEY, serving

VERSION = "1.1.0"
CACHE = Path(__file__).parents[3] / ".cache" / "hindsight"
DIMENSIONS = 384
NOBODY = 65534
START_SECONDS = 600

SETTINGS = {
    "HOST": "127.0.0.1",
    "LLM_PROVIDER": "mock",
    "RETAIN_EXTRACTION_MODE": "chunks",
    "EMBEDDINGS_PROVIDER": "openai",
    "EMBEDDINGS_OPENAI_API_KEY": "unused",
    "EMBEDDINGS_OPENAI_MODEL": "hashed-words",
    "EMBEDDINGS_OPENAI_DIMENSIONS": str(DIMENSIONS),
    "RERANKER_PROVIDER": "rrf",
    "WORKER_POLL_INTERVAL_MS": "100",
    "WORKER_TASK_RETRY_BACKOFF_SECONDS": "1",
    # A restarted server takes up the work of the one that was killed, by this name.
    "WORKER_ID": "tests",
    "MCP_ENABLED": "false",
    "LLM_TRACE_ENABLED": "false",
    "TENANT_EXTENSION": "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
    "TENANT_API_KEY": API_KEY,
}
NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}


def install_hindsight():
    """The path of `hindsight-api`, installed in a venv of its own on first use."""
    venv = CACHE / f"venv-{VERSION}"
    python = venv / "bin" / "python"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "install.lock"):
        if not (venv / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
            install = [python, "-m", "uv", "pip", "install", "--quiet", "--python", python]
            subprocess.run([*install, f"hindsight-api-slim=={VERSION}"], check=True)
            (venv / "installed").touch()
    return venv / "bin" / "hindsight-api"


def install_postgres(prefix):
    """PostgreSQL runs unprivileged and may not be able to read the checkout, so only its
    downloads are kept there."""
    micromamba = shutil.which("micromamba")
    assert micromamba, (
        "The Hindsight tests get PostgreSQL and pgvector with micromamba. Install it."
    )
    create = [micromamba, "create", "--quiet", "--yes", "--root-prefix", CACHE / "mamba"]
    packages = ["--override-channels", "--channel", "conda-forge", "postgresql=18", "pgvector=0.8"]
    subprocess.run([*create, "--prefix", prefix, *packages], check=True, umask=0o022)
    return prefix / "bin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def postgres(folder):
    programs = install_postgres(folder / "postgres")
    data, port = folder / "data", free_port()
    data.mkdir(mode=0o700)
    as_owner = {"cwd": folder, "env": {"LC_ALL": "C"}, "check": True, "stdout": subprocess.DEVNULL}
    if os.geteuid() == 0:
        os.chown(data, NOBODY, NOBODY)
        as_owner |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    initdb = [programs / "initdb", "--auth=trust", "--username=hindsight", "--encoding=UTF8"]
    subprocess.run([*initdb, "--no-sync", data], **as_owner)
    control = [programs / "pg_ctl", "--pgdata", data, "--log", data / "log", "--wait"]
    options = f"-p {port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c jit=off"
    subprocess.run([*control, "--options", options, "start"], **as_owner)
    try:
        yield f"postgresql://hindsight@127.0.0.1:{port}/postgres"
    finally:
        subprocess.run([*control, "--mode=immediate", "stop"], **as_owner)


class Embeddings(BaseHTTPRequestHandler):
    """The OpenAI embeddings endpoint, over a bag of hashed words."""

    # A test clears it to keep the server's work from finishing.
    answering = threading.Event()

    def do_POST(self):
        self.answering.wait()
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        texts = [texts] if isinstance(texts, str) else texts
        data = [{"index": n, "embedding": _embed(text)} for n, text in enumerate(texts)]
        usage = {"prompt_tokens": 0, "total_tokens": 0}
        body = json.dumps({"object": "list", "data": data, "usage": usage}).encode()
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _embed(text):
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]


class Hindsight:
    """The API process. It can be stopped and started again on the same database and port."""

    def __init__(self, folder, database_url, embeddings_url):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.database_url = database_url
        self.folder = folder
        settings = SETTINGS | {
            "PORT": str(port),
            "DATABASE_URL": database_url,
            "EMBEDDINGS_OPENAI_BASE_URL": f"{embeddings_url}/v1",
        }
        self._environment = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
        self._environment |= NO_TELEMETRY | {"HOME": str(folder), "PATH": os.defpath}
        self._process = None
        self._program = install_hindsight()
        # The nearest .env would override the variables.
        (folder / ".env").touch()

    def start(self):
        log = self.folder / "hindsight.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [self._program],
                cwd=self.folder,
                env=self._environment,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/health", trust_env=False).is_success:
                    return
            time.sleep(0.25)
        raise RuntimeError(f"Hindsight did not start:\n{log.read_text()[-4000:]}")

    @contextmanager
    def stalled(self):
        Embeddings.answering.clear()
        try:
            yield
        finally:
            Embeddings.answering.set()

    def dump(self):
        """Every row of every table."""
        program = self.folder / "postgres" / "bin" / "pg_dump"
        command = [program, "--data-only", self.database_url]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def stop(self):
        """Kill it, as a crash would."""
        if self._process:
            self._process.kill()
            self._process.wait()


@contextmanager
def running():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hindsight-")))
        folder.chmod(0o755)
        database_url = stack.enter_context(postgres(folder))
        Embeddings.answering.set()
        server = Hindsight(folder, database_url, stack.enter_context(serving(Embeddings)))
        stack.callback(server.stop)
        server.start()
        yield server


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running() as hindsight, suppress(KeyboardInterrupt):
        print(f"export HINDSIGHT_BASE_URL={hindsight.url} HINDSIGHT_API_KEY={API_KEY}", flush=True)
        signal.pause()
