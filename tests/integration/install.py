"""Fills .cache/ ahead of the tests, which would otherwise each wait for what they need."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.integration.hindsight.server import install_hindsight, install_postgres
from tests.integration.hosts import install

if __name__ == "__main__":
    install.pi()
    install.claude_code()
    install.codex()
    install_hindsight()
    with TemporaryDirectory() as scratch:
        install_postgres(Path(scratch, "postgres"))
