"""How a prompt is taken apart: its terms, its parts and the actions that it names."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.corpus import DEVELOPMENT, read_lines
from pi_memory.model.limits import QUERY_CHARS
from pi_memory.recall.ranking.prompt import read
from pi_memory.recall.ranking.vocabulary import actions, named_in
from pi_memory.text.embedder import load_embedder
from pi_memory.text.terms import terms
from pi_memory.text.weights import weights_for
from training.train_intent import sections

JAVA = """java.lang.IllegalStateException: pool is closed
\tat com.shop.db.Pool.acquire(Pool.java:88)
\tat com.shop.web.Orders.list(Orders.java:31)"""
RUST = """error[E0382]: borrow of moved value: `name`
 --> src/main.rs:4:20
  |
4 |     println!("{}", name);
  |                    ^^^^ value borrowed here after move"""
NODE = """TypeError: Cannot read properties of undefined (reading 'map')
    at List (webpack:///./src/List.tsx:12:19)
    at renderWithHooks (react-dom.development.js:16305:18)"""


@pytest.mark.parametrize(
    ("one", "other"),
    [("userId", "user_id"), ("caching", "Caches"), ("café", "CAFE"), ("ｐｙｔｅｓｔ", "pytest")],
)
def test_spellings_of_one_word_have_the_same_terms(one, other):
    assert terms(one) == terms(other)


@pytest.mark.parametrize(("one", "other"), [("C++", "C"), ("C#", "C"), ("1.23", "12.3")])
def test_different_names_have_different_terms(one, other):
    assert terms(one)[0] != terms(other)[0]


@pytest.mark.parametrize("paste", [JAVA, RUST, NODE], ids=["Java", "Rust", "Node"])
def test_what_was_said_is_kept_apart_from_what_was_pasted(paste):
    prompt = read(f"this broke in src/app.py\n{paste}\nwhat should I do?")
    assert prompt.said == "this broke in src/app.py what should I do?"
    assert prompt.has_paste
    assert paste.split("\n")[0] in prompt.parts[-1]


def test_a_list_of_requests_is_not_a_paste():
    prompt = read("two things:\n- add lodash\n- then commit it")
    assert not prompt.has_paste
    assert {actions()[it].name for it in named_in(prompt.said)} == {"add-dependency", "commit"}


@pytest.mark.parametrize(
    "piece", ["a", "a.", "word ", "Error", "\n", " \n", "```", "部署", " at x\n"]
)
def test_the_longest_prompt_gives_a_few_short_parts(piece):
    prompt = read(f"start {piece * (QUERY_CHARS // len(piece))} end")
    assert 1 <= len(prompt.parts) <= 5
    assert sum(map(len, prompt.parts)) < 5_000


@given(st.text(st.sampled_from("ab 1.:`\n\t\r部[") | st.characters()))
def test_any_text_has_a_part_to_embed(text):
    assert read(text).parts


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("add lodash", {"add-dependency"}),
        ("add a test", {"write-test"}),
        ("Dropping two COLUMNS", {"change-schema"}),
        ("the column is wide", set()),
        ("本番にデプロイして", {"deploy"}),
    ],
)
def test_words_name_an_action(prompt, expected):
    assert {actions()[it].name for it in named_in(prompt)} == expected


def test_the_shipped_weights_were_trained_on_the_shipped_vocabulary():
    embedder, examples = load_embedder(), sections("actions")
    assert set(examples) == {action.name for action in actions()}
    abouts = np.stack(embedder.embed_many([action.about for action in actions()]))
    weights = weights_for("intent", embedder)
    assert (abouts @ weights["topics"].T).argmax(axis=1).tolist() == list(range(len(abouts)))
    lines = [*examples.values(), *sections("asides").values(), *sections("work").values()]
    assert len(weights["examples"]) == sum(map(len, lines))


def test_no_development_prompt_is_a_training_example():
    names = ("actions", "asides", "work")
    trained = {it.lower() for name in names for lines in sections(name).values() for it in lines}
    for folder in ("recall", "languages"):
        prompts = read_lines(DEVELOPMENT / folder / "prompts.jsonl")
        assert not trained & {row["prompt"].lower() for row in prompts}
