"""Imports transcripts a batch at a time, so that memory stays flat and a stopped run resumes."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.forks import ancestors
from pi_memory.exchange.transcripts.lines import BadLine
from pi_memory.exchange.transcripts.selection import Skipped, find_transcripts
from pi_memory.exchange.transcripts.transcript import Format, Transcript
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.limits import TURN_CHARS
from pi_memory.model.turn import Role, Turn
from pi_memory.model.values import encodable
from pi_memory.retain.capture.mining import Found
from pi_memory.retain.capture.turns import Capture, in_batches

# More than this from one file is not a person's corrections, and nobody would review them.
CANDIDATES_PER_FILE = 100
# An import makes this many vectors, those of the newest turns. `reindex` makes the rest.
VECTORS_PER_IMPORT = 1_000


class Counts(Struct, kw_only=True):
    # Turns read, and how many of them the user typed.
    turns: int = 0
    prompts: int = 0
    # Each turn is one of these three.
    added: int = 0
    known: int = 0
    left_out: int = 0
    shortened: int = 0
    candidates: int = 0
    bad_lines: int = 0


class FileImport(Counts, kw_only=True):
    path: str
    format: Format
    # The first of the bad lines.
    problems: list[BadLine] = field(default_factory=list)
    torn: bool = False
    mined_in_part: bool = False


class Imported(Counts, kw_only=True):
    applied: bool
    conversations: int
    vectors_pending: int
    statements: list[Found]
    files: list[FileImport]
    skipped: list[Skipped]


def import_transcripts(
    engine: Engine, path: Path | None, *, apply: bool = False, all_leaves: bool = False
) -> Imported:
    """Import a file or a folder, or with no path this project's transcripts in every host."""
    selection = find_transcripts(engine, path)
    run, skipped = _Import(engine, apply=apply, all_leaves=all_leaves), list(selection.skipped)
    sizes = [_size(transcript.path) for transcript in selection.transcripts]
    with engine.progress("Importing" if apply else "Reading", sum(sizes)) as advance:
        for transcript, size in zip(selection.transcripts, sizes, strict=True):
            try:
                run.take(transcript, size, advance)
            except (BadInput, NotFound) as error:
                if transcript.path == path:
                    raise
                skipped.append(Skipped(encodable(transcript.path), str(error)))
    turns = engine.store.turns
    if apply:
        engine.embedding.catch_up(turns, VECTORS_PER_IMPORT)
    return Imported(
        **{name: sum(getattr(it, name) for it in run.files) for name in Counts.__struct_fields__},
        applied=apply,
        conversations=len(run.conversations),
        vectors_pending=turns.without_vectors(engine.place),
        statements=run.statements,
        files=run.files,
        skipped=skipped,
    )


class _Import:
    def __init__(self, engine: Engine, *, apply: bool, all_leaves: bool) -> None:
        self.files: list[FileImport] = []
        self.statements: list[Found] = []
        self.conversations: set[str] = set()
        self._engine = engine
        self._apply = apply
        self._all_leaves = all_leaves
        self._capture = Capture(engine, live=False, dry_run=not apply)

    def take(self, transcript: Transcript, size: int, advance: Callable[[int], None]) -> None:
        store, capture = self._engine.store, self._capture
        result = FileImport(path=encodable(transcript.path), format=transcript.format)
        file, state = self._checkpoint(transcript.path)
        done, position = store.turns.imported(file, state), 0
        capture.source = transcript.format.value
        capture.ancestors = ancestors(self._engine, transcript)
        capture.miner.allow(CANDIDATES_PER_FILE)
        reading = transcript.read(all_leaves=self._all_leaves)
        self.files.append(result)
        for batch in in_batches(with_places(reading, transcript.format)):
            rest = batch[max(0, done - result.turns) :]
            result.turns += len(batch)
            result.prompts += sum(turn.role is Role.USER for turn in batch)
            result.known += len(batch) - len(rest)
            self.conversations.update(turn.conversation for turn in batch)
            if rest:
                self._take_batch(rest, result)
            if rest and self._apply:
                with store.write():
                    store.turns.note_imported(file, state, result.turns)
            read = min(reading.lines.bytes_read, size)
            advance(read - position)
            position = read
        advance(size - position)
        lines = reading.lines
        result.bad_lines, result.problems, result.torn = lines.bad_count, lines.bad, lines.torn
        result.mined_in_part = capture.miner.overflowed

    def _take_batch(self, batch: list[Turn], result: FileImport) -> None:
        captured = self._capture.take(batch)
        result.added += len(captured.turns)
        result.known += captured.known
        result.left_out += captured.skipped
        result.shortened += sum(len(turn.text) > TURN_CHARS for turn in batch)
        result.candidates += len(captured.candidates)
        self.statements += captured.candidates

    def _checkpoint(self, path: Path) -> tuple[str, str]:
        """What names this import of a file, and what changes whenever the file does."""
        try:
            stat = path.stat()
        except OSError:
            return "", ""  # reading it will say why
        which = ascii((self._engine.place.scope.shelf, str(path.resolve()), self._all_leaves))
        state = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return hashlib.sha256(which.encode()).hexdigest()[:32], state


class Places:
    """A turn that nothing tells from one like it takes its place in the conversation as its id."""

    def __init__(self, format_: Format) -> None:
        self._format = format_
        self._seen: Counter[str] = Counter()

    def of(self, turn: Turn) -> Turn:
        self._seen[turn.conversation] += 1
        named = turn.turn_id or (turn.time and self._format is not Format.CHAT)
        return turn if named else replace(turn, turn_id=f"#{self._seen[turn.conversation]}")


def with_places(reading: Iterable[Turn], format_: Format) -> Iterator[Turn]:
    return map(Places(format_).of, reading)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
