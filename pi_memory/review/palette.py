"""The screen's colours, and the one door through which stored text reaches it."""

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from rich.text import Text
from textual.theme import Theme

from pi_memory.model.enums import Level
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import printable

INK = "#d8dee9"
FAINT = "#8a93a6"
BLUE = "#7fb4f5"
GREEN = "#8fd19e"
AMBER = "#ebc373"
RED = "#f28b8b"
VIOLET = "#c3a6f0"
PAPER = "#161a22"
CURSOR = "on #2b3549"
ADDED = f"bold {GREEN} on #1f3d2b"
REMOVED = f"bold {RED} on #482529"

RISK = {Level.LOW: GREEN, Level.MEDIUM: AMBER, Level.HIGH: RED}

THEME = Theme(
    name="pi-memory",
    primary=BLUE,
    accent=BLUE,
    success=GREEN,
    warning=AMBER,
    error=RED,
    foreground=INK,
    background=PAPER,
    surface="#1e2430",
    panel="#343d50",
    dark=True,
)
# The plain commands' diffs name the terminal's own colours. These stand in for them.
ANSI = TerminalTheme(
    parse_rgb_hex(PAPER[1:]),
    parse_rgb_hex(INK[1:]),
    [parse_rgb_hex(it[1:]) for it in (PAPER, RED, GREEN, AMBER, BLUE, VIOLET, BLUE, INK)],
)


def safe(text: str) -> str:
    return printable(redact(text))


def plain(text: str, style: str = "") -> Text:
    """Redacted and free of escape codes. As a `Text` it is never read as markup."""
    return Text(safe(text), style)


def line(text: str, style: str = "") -> Text:
    return Text(" ".join(safe(text).split()), style)


def hints(*keys: tuple[str, str]) -> Text:
    parts = (Text.assemble((key, f"bold {BLUE}"), (f" {label}", INK)) for key, label in keys)
    return Text("  ").join(parts)
