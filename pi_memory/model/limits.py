"""The stated limits on input, and the checks that hold them."""

from pi_memory.model.errors import BadInput, TooLarge

STATEMENT_CHARS = 4_000
WRITE_CHARS = 100_000
QUERY_CHARS = 1_000_000
TURN_CHARS = 100_000
LABEL_CHARS = 500
LABELS = 100
EXCERPT_CHARS = 1_000
SETTINGS_BYTES = 1_000_000


def check_length(text: str, limit: int, what: str) -> None:
    if len(text) > limit:
        raise TooLarge(
            f"The {what} has {len(text):,} characters and the limit is {limit:,}. "
            "Shorten it or split it up."
        )


def check_text(text: str, limit: int, what: str) -> None:
    """Refuse text that cannot be stored as it is."""
    check_length(text, limit, what)
    if not text.strip():
        raise BadInput(f"The {what} is empty. Give it some words.")
    if "\0" in text:
        raise BadInput(f"The {what} holds a NUL byte, so it is not text. Pass UTF-8 text.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadInput(
            f"The {what} is not valid UTF-8 at character {error.start + 1}. Convert it to UTF-8."
        ) from None
