import json
import shlex
from pathlib import Path

from benchmarks.real.learn import run, score
from benchmarks.real.projects import Point, Project, Prompt

SAID = {
    "a": "failing test first",
    "b": "where is the test?",
    "c": "fix the footer",
    "d": "use tabs",
}


def test_candidates_are_scored_by_the_labels_on_their_quotes():
    prompts = {key: Prompt(key, key, text, before="Done.") for key, text in SAID.items()}
    topics = {"a": "tests", "b": "tests", "d": "tabs"}
    points = [Point(key, SAID[key], "", "clear", topic) for key, topic in topics.items()]
    project = Project("shop", prompts, points, [], [], Path())
    reply = [
        {"statement": "Write a failing test first.", "quotes": [SAID["a"], SAID["b"]]},
        {"statement": "The footer must be fixed.", "quotes": [SAID["c"]]},
    ]
    learned = run(project, f"echo {shlex.quote(json.dumps(reply))}", 60)
    figures = score(project, learned).figures()
    names = ("turns", "precision", "clear points caught", "repeated topics found as repeated")
    assert [figures[name] for name in names] == [4, 0.5, 0.5, 1]
