import pytest

from tests.support.places import Places


@pytest.fixture
def places(cli, git, make_repo, tmp_path, monkeypatch):
    return Places(cli, git, make_repo("starter", {"app.js": ""}), tmp_path, monkeypatch)
