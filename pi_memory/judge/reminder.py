"""Whether a prompt may hold something lasting, so that the agent is reminded to save it."""

from collections.abc import Sequence

from pi_memory.judge.worth.signals import has_signal
from pi_memory.text.embedder import Embedder
from pi_memory.text.normalise import fold
from pi_memory.text.word_lists import listed, pattern

_SENTENCES_READ = 40
_SENTENCE_CHARS = 400


def needs_reminder(sentences: Sequence[str], embedder: Embedder | None) -> bool:
    """`sentences` are the person's own, without what they pasted or the host added."""
    text = "\n".join(it[:_SENTENCE_CHARS] for it in sentences[:_SENTENCES_READ])
    return asks_to_save(text) or has_signal(text, "standing", "obliges", "convention", "contrasts")


def asks_to_save(text: str) -> bool:
    plain = fold(text).lower()
    requests = listed("reminder")["requests"]
    return any(pattern("reminder", "requests", name).search(plain) for name in requests)
