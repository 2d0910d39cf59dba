import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from pi_memory.model.job import JobStatus
from pi_memory.operations.opening import open_engine
from pi_memory.reflect import background
from pi_memory.reflect.background import MOST_ATTEMPTS, enqueue, run_queue

STUCK_RUNNER = """
import sys
from pi_memory.memory import open_engine
from pi_memory.reflect import background

background.KINDS["handoff"] = lambda engine: (print("started", flush=True), sys.stdin.read())
list(background.run_queue(open_engine()))
"""


def statuses(cli, action="list", **options):
    return [job["status"] for job in cli.json("background", action, **options)["jobs"]]


def test_a_job_is_queued_then_run_once_and_leaves_its_report(cli, home):
    cli("background", "enqueue", "diagnostics")
    assert statuses(cli) == ["queued"]
    (job,) = cli.json("background", "run")["jobs"]
    assert "No findings" in Path(job["saved"][0]).read_text()
    assert (statuses(cli), statuses(cli, "run")) == (["succeeded"], [])
    assert list(home.glob("job_*")) == []


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        ("memory_graph", "graph"),
        ("Meta_Consolidation", "meta-consolidation"),
        ("reverification", "diagnostics"),
    ],
)
def test_the_originals_names_for_jobs_are_understood(engine, given, kind):
    assert enqueue(engine, given).kind == kind


def test_an_unknown_kind_is_refused_with_the_known_ones(cli):
    assert "diagnostics" in cli.json("background", "enqueue", "x", code=2)["error"]["message"]


def test_a_job_runs_only_in_its_own_project(engine, make_repo):
    enqueue(engine, "handoff")
    assert list(run_queue(engine.at(cwd=make_repo("other")))) == []
    assert len(list(run_queue(engine))) == 1


def test_a_job_that_fails_stops_no_other_and_quotes_no_text(cli, monkeypatch):
    def broken(_engine):
        raise ValueError("the wombat gateway")

    monkeypatch.setitem(background.KINDS, "graph", broken)
    for kind in ("graph", "handoff"):
        cli("background", "enqueue", kind)
    assert statuses(cli, "run", code=1) == ["failed", "succeeded"]
    out = cli("background").out
    assert "ValueError" in out
    assert "wombat" not in out


def test_two_runners_never_take_one_job(engine, home, repo):
    queued = [enqueue(engine, "handoff").id for _ in range(24)]

    def runner(_number):
        with open_engine(home, repo) as own:
            return [job.id for job in run_queue(own)]

    with ThreadPoolExecutor(4) as pool:
        taken = [id_ for ids in pool.map(runner, range(4)) for id_ in ids]
    assert sorted(taken) == sorted(queued)
    assert {job.attempts for job in engine.store.jobs.all()} == {1}


def test_a_live_runner_keeps_its_job_and_a_killed_ones_is_recovered(cli):
    cli("background", "enqueue", "handoff")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STUCK_RUNNER], **pipes) as runner:
        assert runner.stdout.readline().strip() == b"started"
        assert (statuses(cli), statuses(cli, "run")) == (["running"], [])
        runner.kill()
    (job,) = cli.json("background", "run")["jobs"]
    assert (job["status"], job["attempts"]) == ("succeeded", 2)


def test_a_job_that_keeps_killing_its_runner_is_given_up(engine):
    job = replace(enqueue(engine, "graph"), status=JobStatus.RUNNING, attempts=MOST_ATTEMPTS)
    engine.store.jobs.replace(job)
    assert [(it.status, it.saved) for it in run_queue(engine)] == [(JobStatus.FAILED, ())]
