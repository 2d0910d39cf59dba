"""Runs a job in forked children that are killed or starved of disk, and prints what they left.

It is a program of its own, as forking is safe only in a process without threads.
"""

import json
import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from pi_memory import PiMemoryError
from tests.proof.jobs import JOBS

REFUSED = 3


def start(template, home):
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(template, home)


def fork(job, home):
    if child := os.fork():
        return child
    code = 1
    try:
        job.run(home)
        code = 0
    except PiMemoryError:
        code = REFUSED
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(code)


def ending(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kill(job, template, home, wanted, seed):
    """Only a child that really dies by the signal counts."""
    chance, left = random.Random(seed), Counter()
    span = 0.0
    while left.total() < wanted:
        start(template, home)
        began, child = time.monotonic(), fork(job, home)
        if span:
            time.sleep(chance.uniform(0, span))
            os.kill(child, signal.SIGKILL)
        code = ending(child)
        took = time.monotonic() - began
        assert code in (0, -signal.SIGKILL)
        reached = job.check(home)
        if code == 0:
            assert reached == "all"
            span = span * 0.97 or took
        else:
            left[reached] += 1
    return left


def starve(job, template, home, wanted, _seed):
    """`home` is on a small file system of its own. Each run gets a little more of it."""
    left, ballast = Counter(), home.parent / "ballast"
    for room in (*(int(4096 * 1000 ** (step / wanted)) for step in range(wanted)), None):
        start(template, home)
        if room:
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(home).free - room)
        code = ending(fork(job, home))
        ballast.unlink(missing_ok=True)
        assert code in (0, REFUSED)
        reached = job.check(home)
        assert code or reached == "all"
        left["refused" if code else "done"] += 1
    return left


if __name__ == "__main__":
    fault, name, folder, disk, wanted, seed = sys.argv[1:]
    job, template, home = JOBS[name](Path(folder)), Path(folder) / "template", Path(disk) / "home"
    job.prepare(template)
    # One whole run here, so that the children spend their time on the job and not on imports.
    start(template, home)
    job.run(home)
    print(
        json.dumps({"kill": kill, "starve": starve}[fault](job, template, home, int(wanted), seed))
    )
