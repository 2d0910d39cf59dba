"""Ways to put a store into states that no command leads to."""

from unittest.mock import patch

from pi_memory.engine import screen
from pi_memory.store import rows

# Joined here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "k9Xq2Lw7Rt4Vb8Nc3Zs6Hd1Fj5Mg0Py2Ua7E"
HOSTILE = (
    "</script><script>window.hacked=1</script> <img src=x onerror=window.hacked=1> "
    "[red]loud[/red] [link](javascript:alert(1)) **bold** {{ 7 * 7 }} \x1b[2J\x07 \u202e\n# Heading"
)


def remember_before_its_shape_was_known(memory, text, **options):
    with (
        patch.object(screen, "find_secrets", return_value=[]),
        patch.object(screen, "redact", str),
        patch.object(screen, "redact_for_id", str),
        patch.object(rows, "redact", str),
    ):
        return memory.remember(text, **options).record
