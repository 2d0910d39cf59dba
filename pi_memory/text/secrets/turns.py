"""The stricter pass over a turn, which is kept to find what was discussed and needs no values."""

import re

from pi_memory.text.secrets.scan import redact

_NAMED = r"(?<![\w])[A-Z0-9_]{0,60}(?:PASSWORD|_PW|SECRET|TOKEN|SALT)=(?![$\[<])(?P<value>\S+)"


def redact_turn(text: str) -> str:
    """Without its secrets, and without the values that might be secrets."""

    def dropped(found: re.Match[str]) -> str:
        return found[0].removesuffix(found["value"]) + "[redacted_secret:value]"

    return re.sub(_NAMED, dropped, redact(text))
