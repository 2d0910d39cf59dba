"""What cleaning takes out of a text, and what it leaves."""

from tests.support.screen import SECRET


def test_a_harmless_text_is_kept_byte_for_byte(engine):
    text = "\x1b[32mThe build passed.\x1b[0m\r\nSecond line."
    assert engine.screen.clean(text) == text


def test_colour_codes_hide_no_secret(engine):
    cleaned = engine.screen.clean(f"token {SECRET[:10]}\x1b[0m{SECRET[10:]} was printed")
    assert cleaned == "token [redacted_secret:github_token] was printed"
