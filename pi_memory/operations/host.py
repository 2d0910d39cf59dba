"""The program that a conversation runs in."""

from collections.abc import Callable

from msgspec import Struct

from pi_memory.engine.deferred import Deferred
from pi_memory.model.recall import Block, Loaded


class Host(Struct, frozen=True, kw_only=True):
    """What a conversation needs to know of the program that it runs in."""

    name: str
    transcript: str | None
    # Shows a line to the person.
    tell: Callable[[str], None]
    # Takes each block before anything is stored, so that a locked store does not cost it. pi has
    # none: it asks `block_for` at each request, and passes on every turn, so its file is not read.
    send: Callable[[Block], None] | None = None
    review_command: str = "pi-memory review"
    # How long it waits for a block, and the most tokens that it takes.
    seconds: float = 60.0
    tokens: int = 10**9
    # Without an id, there is no telling whether this is the conversation that got a block.
    has_id: bool = True
    # False in a headless run, or one that another agent started. Nobody types its prompts.
    attended: bool = True
    # The file of the conversation that this one was forked from, where the host names it.
    parent: str | None = None
    # The instruction files that it has loaded, where it names them.
    instruction_files: tuple[str, ...] | None = None
    # Their text as the model has it, where it passes that on too. The disk may have changed since.
    loaded: tuple[Loaded, ...] | None = None
    # Codex gives a subagent a file of its own, which is not the conversation's.
    subagent_transcript: str | None = None
    # Takes what to do if the process has to stop before the event is stored, or None once it is.
    if_cut_short: Callable[[Callable[[], None] | None], None] = lambda _put_by: None
    # Told of each event before it is stored, and after its block was sent. Raising stops that.
    before_storing: Callable[[Deferred], None] = lambda _event: None
