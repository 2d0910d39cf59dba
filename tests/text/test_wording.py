"""Whether a changed instruction file still says a rule."""

import pytest

from pi_memory.text.instructions.outline import outline
from pi_memory.text.instructions.rules import rules
from pi_memory.text.instructions.wording import Wording

TABLE = "| Tool | Allowed |\n|---|---|\n| npm | {} |\n| pnpm | {} |\n"


def verdict(before, after):
    rule = rules(outline(before))[0]
    found = Wording(rules(outline(after))).find(rule.text, rule.heading)
    return found and ("same" if found.exact else "caution")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Linters:\n- ruff\n- mypy", "Linters:\n- ruff\n- vale\n- mypy"),
        ("Style:\n- short names\n- two spaces", "Style:\n- two spaces\n- Be kind.\n- short names"),
        ("Release:\n1. Tag it.\n2. Push it.", "Release:\n1. Test it.\n2. Tag it.\n3. Push it."),
        ("Release:\n1. Tag it\n2. Push it", "Release:\n1. Tag it\n2. Sign it\n3. Push it"),
        ("Steps:\n1. Tag. Wait\n2. Push", "Steps:\n1. Tag. Wait\n2. Sign\n3. Push"),
        ("Note: use tabs. Keep lines short.", "Note: use tabs.\nKeep lines short."),
        ("Never push.\nUse tabs.", "Use tabs. Never push."),
        ("日時は協定世界時で保存する。", "日時は協定\n世界時で保存する。"),
        (TABLE.format("no", "yes"), TABLE.format("no", "maybe")),
    ],
)
def test_a_rule_is_the_same_when_its_neighbours_change(before, after):
    assert verdict(before, after) == "same"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Never run:\n- `make clean`", "Always run:\n- `make clean`"),
        ("Run:\n- `make clean`", "Never run:\n- `make clean`"),
        ("## Never\n- Use tabs.", "## Always\n- Use tabs."),
        ("Allowed:\n- ruff\n- mypy", "Allowed:\n- ruff\n\nForbidden:\n- mypy"),
        ("Release:\n1. Tag it.\n2. Push it.", "Release:\n1. Push it.\n2. Tag it."),
        ("- Use tabs", "- Use tabs nowhere"),
        ("- Pass -f to it.", "- Pass -F to it."),
        ("- Tabs: yes\n- Spaces: no", "- Tabs: no\n- Spaces: yes"),
        (TABLE.format("no", "yes"), TABLE.format("yes", "no")),
    ],
)
def test_a_rule_is_gone_when_its_meaning_changes(before, after):
    assert verdict(before, after) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Use tabs.", "Use tabs. This no longer holds for YAML."),
        ("## Build\n- `make all`", "## Building\n- `make all`"),
    ],
)
def test_a_rule_whose_context_changed_is_in_doubt(before, after):
    assert verdict(before, after) == "caution"
