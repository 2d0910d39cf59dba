"""A kill or a full disk leaves the store whole, with each patch all there or not at all."""

import json
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.proof.effort import SEED, times
from tests.proof.jobs import JOBS

KILLS_EACH = times(50)
SIZES_EACH = times(8)
PRIVATE_MOUNTS = ("unshare", "--map-root-user", "--mount", "sh", "-c")


def crash(fault, job, folder, disk, wanted, within=()):
    program = (sys.executable, "-m", "tests.proof.crashes", fault, job, folder, disk, wanted, SEED)
    ran = subprocess.run(
        [*within, *map(str, program)], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, f"PROOF_SEED={SEED}\n{ran.stderr}"
    print(f"{job}: {ran.stdout}")
    return json.loads(ran.stdout)


@pytest.mark.parametrize("job", JOBS)
def test_a_kill_at_any_moment_leaves_the_store_whole(job, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    assert sum(crash("kill", job, tmp_path, disk, KILLS_EACH).values()) == KILLS_EACH


@pytest.mark.parametrize("job", JOBS)
def test_a_full_disk_is_a_clear_error_and_leaves_the_store_whole(job, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=24m small '{disk}'"
    try:
        subprocess.run([*PRIVATE_MOUNTS, mount], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("a small file system cannot be mounted here")
    within = (*PRIVATE_MOUNTS, f'{mount} && exec "$@"', "sh")
    left = crash("starve", job, tmp_path, disk, SIZES_EACH, within)
    assert left["refused"] >= 2
    assert left["done"] >= 1
