import pytest

from pi_memory.exchange.export import ExportFormat, export
from pi_memory.model.errors import SecretFound
from pi_memory.model.turn import Role, Turn
from pi_memory.retain.capture.quote import witness
from pi_memory.retain.capture.turns import capture
from tests.support.secrets import IN_SETTINGS
from tests.support.traces import files_holding

RULE = "No, always install with pnpm in this repo, never npm."
WORD = "marma" + "lade"
# The second kind is known to the stricter pass alone.
SHAPES = [*IN_SETTINGS, ("mongosh -u ann -p {} shop", WORD)]


def said(text, role=Role.USER):
    return Turn(conversation="c1", role=role, text=text)


def stored(engine):
    return [turn.text for turn in engine.store.turns.of(engine.place, "c1")]


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("around", "value"), SHAPES)
def test_a_pasted_secret_reaches_no_turn_evidence_candidate_or_export(
    engine, home, around, value, live
):
    pasted = around.format(value)
    turns = [
        said(f"{RULE}\n\n{pasted}"),
        said(f"I see {pasted}" if "\n" not in pasted else pasted, Role.ASSISTANT),
        said(f"From now on always deploy with {pasted}"),
    ]

    captured = capture(engine, turns, live=live)

    assert len(stored(engine)) == 3
    assert captured.candidates
    exports = "".join(export(engine, form) for form in ExportFormat)
    assert "pnpm" in exports
    assert value not in exports
    assert files_holding(home, value) == []


@pytest.mark.parametrize(("around", "value"), IN_SETTINGS)
def test_an_unambiguous_shape_is_refused_in_a_record_and_redacted_in_a_note(
    memory, cli, home, around, value
):
    text = f"Deploy with this.\n{around.format(value)}"

    with pytest.raises(SecretFound):
        memory.remember(text)
    cli("write", text, "--target", "daily")

    assert "[redacted_secret:" in cli.json("daily")["notes"][0]["text"]
    assert files_holding(home, value) == []


def test_a_rule_beside_pasted_configuration_keeps_its_value_and_is_witnessed(engine):
    rule = "Always set NODE_ENV=production when building."

    captured = capture(engine, [said(f"{rule}\n\nMAILER={WORD}\nPORT=5433")], live=True)

    assert stored(engine) == [f"{rule}\n\nMAILER=[redacted_secret:value]\nPORT=5433"]
    assert [found.text for found in captured.candidates] == [rule]
    assert witness(engine, rule).words == rule


def test_turns_that_differ_only_in_a_dropped_value_have_their_own_ids(engine):
    turns = [said(f"MAILER={WORD}"), said("MAILER=saffron")]

    assert len(capture(engine, turns, live=False).turns) == 2
    assert capture(engine, turns, live=False).known == 2
