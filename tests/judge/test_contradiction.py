import pytest

from pi_memory.judge.relation.differences import differences
from pi_memory.judge.relation.verdict import weigh

PREAMBLE = "The release goes through a checklist that several teams have to sign. " * 12


def verdicts(one, other, model):
    found = (weigh(*pair, None, model) for pair in ((one, other), (other, one)))
    return {(it.shown_as, it.sure) for it in found}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use pnpm, never npm", "Use npm, never pnpm"),
        ("Use pnpm, never npm.", "Use yarn."),
        ("Use pnpm.", "Never use pnpm."),
        ("Always squash commits before merging.", "Never squash commits before merging."),
        ("Always squash commits before merging.", "Never squash commits."),
        ("Write in US English.", "Write in British English."),
        ("Never push unless asked.", "Push unless asked."),
        ("Prefer interfaces over aliases.", "Prefer aliases over interfaces."),
        ("The gateway listens on port 8080.", "The gateway runs on port 3000."),
        ("Sessions expire after two hours.", "Sessions expire after 30 minutes."),
        ("The backend targets Python 3.10.", "The backend targets Python 3.12."),
        ("Lines are at most 100 characters.", "Lines are at most 120 characters."),
        ("Require version >= 3.", "Require version <= 3."),
        ("Indent with tabs.", "Indent with four spaces."),
        ("Run the tests with `make check`.", "Run the tests with `just test`."),
        ("Run `pnpm install` first.", "Run `npm install` first."),
        ("Docs are built with Sphinx.", "Docs are built with Zensical."),
        ("Uploads are saved to /var/uploads.", "Uploads are saved to /srv/media."),
        ("发布前必须备份数据库", "发布前不需要备份数据库"),
        (f"{PREAMBLE}Deploy with Helm.", f"{PREAMBLE}Deploy with Kustomize."),
    ],
    ids=lambda text: text[-30:],
)
def test_one_sentence_with_another_value_or_a_denial_is_sure_without_the_model(one, other):
    assert verdicts(one, other, None) == {("conflict", True)}


def test_the_model_confirms_another_value_in_other_words(model):
    pair = "The job queue is RabbitMQ.", "We queue background jobs in Kafka."
    assert verdicts(*pair, model) == {("conflict", True)}
    assert not weigh(*pair, None, None).sure


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Never use npm.", "Never use yarn."),
        ("Never commit.", "Always run the tests before you commit."),
        ("Never squash commits on release branches.", "Always squash commits before merging."),
        ("Write the docs in US English.", "Write the invoices in British English."),
        ("Use type hints in Python.", "Use type hints in Ruby."),
        ("Use tabs for Makefiles.", "Use tabs for Go."),
        ("Python files end with a newline.", "Ruby files end with a newline."),
        ("We support Python 3.11.", "We support Python 3.12."),
        ("CI runs on Node 20.", "CI runs on Node 20.11."),
        ("Worker 1 retries 3 times.", "Worker 2 retries 3 times."),
        ("Service 1 logs every request.", "Service 2 logs every request."),
        ("Step 1: run the tests.", "Step 2: run the tests."),
        ("If the build fails, notify the team.", "If the build does not fail, notify the team."),
        ("Never call the API from the worker.", "Call the worker from the API."),
        ("Never force-push.", "Force-pushing your own branch is fine."),
        ("Never log secrets.", "Keep secrets out of the logs."),
        ("Never merge without a review.", "Merge with a review."),
        ("Add the route to `app/routes.ts`.", "Add the route to `docs/api.md`."),
        ("Run the tests with `pytest`.", "Run the tests with `pytest -x`."),
        ("Check the code with ruff.", "Check the code with mypy."),
        ("Each released section is immutable.", "NEVER modify already-released sections."),
    ],
)
def test_rules_that_can_both_hold_are_never_a_sure_conflict(model, one, other):
    assert ("conflict", True) not in verdicts(one, other, model)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Always pass -f to the cleaner.", "Always pass -F to the cleaner."),
        ("After a change, run `npm run check`.", "After a change, run `npm run lint`."),
        ("Run migrations against the staging copy.", "Run migrations against the production copy."),
        ("Never commit unless the user asks.", "Commit unless the user asks."),
        ("Keep lines under 80 characters.", "The maximum line length is 120."),
        ("Retry the upload 3 times for images.", "Retry the upload 5 times for images."),
        (f"{PREAMBLE}Then run `make one`.", f"{PREAMBLE}Then run `make two`."),
    ],
    ids=lambda text: text[-30:],
)
def test_a_word_that_matters_rules_out_a_duplicate(model, one, other):
    for embedder in (model, None):
        assert "duplicate" not in {kind for kind, _ in verdicts(one, other, embedder)}


def test_only_a_copy_is_a_sure_duplicate(model):
    rule = "Do not edit the lockfile."
    assert verdicts(rule, "Never edit the lockfile", model) == {("duplicate", True)}
    assert verdicts(rule, "Don't modify the lockfile.", model) == {("duplicate", False)}


def test_the_differing_words_ignore_case_and_markup():
    found = differences("**Always** lint with `ruff check`.", "always lint with `ruff format`")
    assert found == (("check", "format", True),)
    [call] = differences("Wrap each wait in `limit(5)`.", "Wrap each wait in `limit(30)`.")
    assert call[:2] == ("limit(5)", "limit(30)")
    traded = differences("Only use uv, never pip", "Only use pip, never uv")
    assert [it[:2] for it in traded] == [("uv", "pip"), ("pip", "uv")]
    assert differences("Use pnpm for installs.", "Invoices are due in 30 days.") is None
