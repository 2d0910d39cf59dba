import pytest

from pi_memory.judge.relation.copies import same_but_for_wording

COPIES = [
    ("Always run the tests before committing.", "Run tests before you commit"),
    ("Do not edit generated files.", "NEVER edit the generated files!"),
    ("You must not push to main.", "Don’t push to `main`."),
    ("Claude should ask before deleting a branch.", "Gemini must ask before deleting a branch."),
    ("Keep CLAUDE.md under 200 lines.", "Keep GEMINI.md under 200 lines."),
    ("IMPORTANT: make sure to run `make lint`.", "Run make lint."),
    ("Install with `uv sync`.", "Please install with uv sync."),
]
DIFFERENT = [
    ("Run tests before committing.", "Run tests after committing."),
    ("Use Node 20.", "Use Node 22."),
    ("Use tabs, not spaces.", "Use spaces, not tabs."),
    ("Commit the lock file.", "Do not commit the lock file."),
    ("Do not always retry.", "Do not retry."),
    ("Run `npm run test`.", "Run `npm run tests`."),
    ("Run `git branch -d`.", "Run `git branch -D`."),
    ("Edit `Makefile`.", "Edit `makefile`."),
    ("Run `ls a`.", "Run `ls`."),
    ("Call the Claude API.", "Call the Gemini API."),
    ("Prefer pnpm.", "Use only pnpm."),
    ("Use plan A.", "Use plan."),
    ("The", "A"),
]


@pytest.mark.parametrize(("one", "other"), COPIES)
def test_a_touched_up_copy_is_the_same_rule(one, other):
    assert same_but_for_wording(one, other)


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_a_word_that_matters_makes_another_rule(one, other):
    assert not same_but_for_wording(one, other)
    assert not same_but_for_wording(other, one)
