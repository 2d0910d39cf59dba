"""learn."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, caution, faint, name, next_step, problem_lines, strong
from pi_memory.model.errors import BadUsage
from pi_memory.model.times import parse_time, shown
from pi_memory.model.wording import count
from pi_memory.operations.learn import BATCH_TOKENS, Learned, Lesson, learn, reader_for

# A person is shown this many quotes of each. The JSON has them all.
_QUOTES = 6
_QUOTE_CHARS = 240


def outcome_lines(result: Learned) -> Iterator[Line]:
    yield strong(f"{count(sum(it.new for it in result.candidates), 'new candidate')}.")
    yield from _lessons(result.candidates)
    if result.repeats:
        yield from ("", strong("In memory already, and said again:"))
        yield from _lessons(result.repeats)
    if result.false_quotes:
        yield faint(f"Left out {count(result.false_quotes, 'quote')} that you did not type.")
    yield from problem_lines(result.problems)
    if result.unread:
        yield caution(f"Still unread: {count(result.unread, 'turn')}. Run it again to go on.")


def _lessons(lessons: Sequence[Lesson]) -> Iterator[Line]:
    for lesson in lessons:
        yield from ("", (name(lesson.id), "  ", lesson.text))
        yield f"  You have told your agent this in {count(lesson.conversations, 'conversation')}:"
        for quote in lesson.quotes[:_QUOTES]:
            day = f"{shown(quote.time)}  " if quote.time else ""
            text = " ".join(quote.text.split())
            yield faint(f'    {day}"{text[:_QUOTE_CHARS]}{"…" * (len(text) > _QUOTE_CHARS)}"')
        if len(lesson.quotes) > _QUOTES:
            yield faint(f"    And {len(lesson.quotes) - _QUOTES:,} more.")


def _learned(result: Learned) -> Iterator[Line]:
    if not result.turns:
        yield "No turn of this project is unread."
        yield next_step("To bring in past conversations", "import transcript --project")
        return
    turns = f"{count(result.turns, 'turn')} of {count(result.conversations, 'conversation')}"
    size = f"about {count(result.tokens, 'token')} in {count(result.requests, 'request')}"
    if result.applied:
        yield f"Read {turns} with {result.reader}: {size}."
        yield from outcome_lines(result)
        if result.candidates:
            yield from ("", next_step("To review the candidates", "review"))
        return
    yield strong(f"Would send {turns} to {result.reader or 'your agent'}: {size}.")
    yield (
        "That is what you typed, redacted and without pastes, the agent's last words before each "
        "turn, and the records and candidates that it may repeat."
    )
    if result.reader is None:
        yield caution("None of `claude`, `codex` and `pi` is on PATH, so it needs --command.")
    yield faint("This was a dry run, and called no model. Add --apply to send it.")


@command("learn", view=_learned, fails=lambda result: bool(result.problems), in_hosts=False)
def learn_from_turns(
    call: Call,
    *,
    with_: Annotated[
        Literal["claude-code", "codex", "pi"] | None,
        "The agent program that reads them. By default, the one that you talked to most.",
    ] = None,
    command: Annotated[
        str | None, Arg("A shell command that takes a prompt on stdin and prints the reply.", "CMD")
    ] = None,
    since: Annotated[str | None, Arg("Read only what was said from then on.", "DATE")] = None,
    timeout: Annotated[int, Arg("How long to wait for each reply.", "SECONDS")] = 600,
    batch: Annotated[int, Arg("The tokens of turns in one request.", "TOKENS")] = BATCH_TOKENS,
    apply: Annotated[bool, "Send the turns. Without this, no model is called."] = False,
) -> Learned:
    """Find what you keep telling your agent, in this project's stored turns.

    Your own agent's model reads them, each once. What it finds waits in the inbox with your words.
    """
    if with_ and command is not None:
        raise BadUsage("Give --with or --command, not both.")
    if command is not None and not command.strip():
        raise BadUsage("--command is empty. Name a program that takes a prompt on stdin.")
    if not timeout or not batch:
        raise BadUsage("--timeout and --batch cannot be 0. Give a larger number.")
    start = None if since is None else parse_time(since, typed=True)
    reader = reader_for(call.engine, with_, command, timeout)
    return learn(call.engine, reader, since=start, tokens=batch, apply=apply)
