"""Sends a project's prompts in time order, and reviews the inbox as the labels would."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.real import host
from benchmarks.real.projects import PlayedCall, Point, Project, Prompt

# Of the shorter of two excerpts of a prompt, the share of words that must be in the other.
_SAME_PASSAGE = 0.5
# A reply with one of these decisions may name a similar record, but has not counted a repeat.
_SET_ASIDE = ("daily_only", "inquiry")


@dataclass
class Candidate:
    text: str
    prompt: Prompt
    by_engine: bool
    # Those of the labels that support it. Without any, it is junk.
    topics: set[str]
    # False if it left the inbox before review, as when the agent's wording takes its place.
    reviewed: bool = False


@dataclass
class Write:
    """What became of a played call."""

    call: PlayedCall
    reply: str
    proposed: bool
    absorbed_as_repeat: bool
    recalled_before_review: bool


@dataclass
class Replay:
    """All that was observed. Scoring needs no store."""

    candidates: list[Candidate] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    # What the model was sent: at the start, by conversation, and with a prompt, by its id.
    briefings: dict[str, str] = field(default_factory=dict)
    blocks: dict[str, str] = field(default_factory=dict)
    # By the id of a candidate, or of the record that it became.
    origins: dict[str, Candidate] = field(default_factory=dict)

    def topics_in(self, block: str) -> set[str]:
        known = self.origins.keys() & host.ids_in(block)
        return {topic for key in known for topic in self.origins[key].topics}


def replay(project: Project) -> Replay:
    calls = defaultdict(list)
    for call in project.played_calls:
        calls[call.prompt].append(call)
    with host.scratch_project(), host.memory_write_tool() as write:
        player = _Player(project, write)
        for prompt in project.prompts.values():
            player.submit(prompt)
            for call in calls[prompt.id]:
                player.play(call, prompt)
        player.review()
    return player.replay


def supported_topics(points: list[Point], prompt_id: str, excerpt: str) -> set[str]:
    """A label supports what was taken from the passage that it quotes, not from all its prompt."""
    return {
        point.topic
        for point in points
        if point.prompt == prompt_id and _same_passage(point.quote, excerpt)
    }


def _same_passage(first: str, second: str) -> bool:
    shorter, longer = sorted((_words(first), _words(second)), key=len)
    return bool(shorter) and len(shorter & longer) >= _SAME_PASSAGE * len(shorter)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


class _Player:
    def __init__(self, project: Project, write: Callable[[PlayedCall], str]) -> None:
        self.replay = Replay()
        self._points = project.points
        self._write = write
        self._waiting: dict[str, str] = {}

    def submit(self, prompt: Prompt) -> None:
        if prompt.conversation not in self.replay.briefings:
            self.review()
            self.replay.briefings[prompt.conversation] = host.start(prompt.conversation)
        self.replay.blocks[prompt.id] = host.submit(prompt, prompt.conversation)
        for candidate_id, text in self._arrivals().items():
            topics = supported_topics(self._points, prompt.id, text)
            self._note(candidate_id, Candidate(text, prompt, by_engine=True, topics=topics))

    def play(self, call: PlayedCall, prompt: Prompt) -> None:
        reply = self._write(call)
        topics = supported_topics(self._points, prompt.id, call.quote)
        arrivals = self._arrivals()
        for candidate_id, text in arrivals.items():
            self._note(candidate_id, Candidate(text, prompt, by_engine=False, topics=topics))
        repeats = any(
            known_id in reply and known.prompt != prompt and known.topics & topics
            for known_id, known in self.replay.origins.items()
        )
        # X-ray tells what a block would hold, and unlike a prompt it changes nothing.
        included = host.command("xray", call.content)["included"]
        self.replay.writes.append(
            Write(
                call,
                reply,
                proposed=bool(arrivals),
                absorbed_as_repeat=repeats and not arrivals and not reply.startswith(_SET_ASIDE),
                recalled_before_review=any(entry["id"] in arrivals for entry in included),
            )
        )

    def review(self) -> None:
        for candidate_id in self._waiting:
            candidate = self.replay.origins[candidate_id]
            candidate.reviewed = True
            if candidate.topics:
                earlier = host.records()
                host.command("approve", candidate_id)
                made = host.records().keys() - earlier.keys()
                self.replay.origins |= dict.fromkeys(made, candidate)
            else:
                host.command("reject", candidate_id)
        self._waiting = {}

    def _arrivals(self) -> dict[str, str]:
        """The candidates that are new, or newly worded, since the last look."""
        earlier, self._waiting = self._waiting, host.inbox()
        return {key: text for key, text in self._waiting.items() if earlier.get(key) != text}

    def _note(self, candidate_id: str, candidate: Candidate) -> None:
        self.replay.candidates.append(candidate)
        self.replay.origins[candidate_id] = candidate
