"""Scores a replay: what reached the inbox, and whether it spared the user a repeat."""

from collections import defaultdict
from collections.abc import Iterator

from benchmarks.real import host
from benchmarks.real.projects import Point, Project
from benchmarks.real.replay import Replay, replay, supported_topics
from benchmarks.real.scores import Scores

# The benchmark's own estimate, so that a change to the product's cannot move the figure.
_CHARS_PER_TOKEN = 4


def measure(project: Project) -> Scores:
    return score(project, replay(project))


def score(project: Project, observed: Replay) -> Scores:
    scores = Scores()
    scores.count("prompts", len(project.prompts))
    scores.count("conversations", len(observed.briefings))
    _score_inbox(observed, scores)
    _score_points(project, observed, scores)
    _score_repeats(project, observed, scores)
    _score_blocks(project, observed, scores)
    _score_writes(observed, scores)
    return scores


def _score_inbox(observed: Replay, scores: Scores) -> None:
    supported = [bool(candidate.topics) for candidate in observed.candidates if candidate.reviewed]
    supported += [True for write in observed.writes if write.absorbed_as_repeat]
    # Those that the agent replaced count here, or the engine would be judged on its leftovers.
    own = [bool(candidate.topics) for candidate in observed.candidates if candidate.by_engine]
    scores.count("candidates", len(supported))
    scores.mean("inbox precision", supported)
    scores.count("the engine's own candidates", len(own))
    scores.mean("inbox precision, the engine's own", own)
    for candidate in observed.candidates:
        if not candidate.topics:
            author = "the engine" if candidate.by_engine else "a played call"
            scores.miss(f"Junk from {author}", f"{candidate.prompt.id}: {candidate.text}")


def _score_points(project: Project, observed: Replay, scores: Scores) -> None:
    clear = {point.topic: point for point in project.points if point.grade == "clear"}
    caught, by_engine = set(), set()
    for candidate in observed.candidates:
        caught |= candidate.topics if candidate.reviewed else set()
        by_engine |= candidate.topics if candidate.by_engine else set()
    scores.count("clear points", len(clear))
    scores.mean("points caught", (topic in caught for topic in clear))
    scores.mean("points caught, by the engine alone", (topic in by_engine for topic in clear))
    for topic, point in clear.items():
        if topic not in caught:
            scores.miss("Clear points missed", f"{point.prompt}: {point.rule}", said=point.quote)


def _score_repeats(project: Project, observed: Replay, scores: Scores) -> None:
    played = defaultdict(set)
    for call in project.played_calls:
        played[call.prompt] |= supported_topics(project.points, call.prompt, call.quote)
    in_context = _topics_in_context(project, observed)
    repeats, too_late = [], 0
    for point, earlier in _repeats(project):
        allowed = any(point.topic in played[prompt_id] for prompt_id in earlier)
        forestalled = point.topic in in_context[point.prompt]
        repeats.append((allowed, forestalled))
        own_block = observed.topics_in(observed.blocks[point.prompt])
        too_late += not forestalled and point.topic in own_block
        if not forestalled:
            why = "a played call had saved it" if allowed else "no played call had saved it"
            what = f"{point.prompt}: {point.rule}"
            scores.miss(f"Repeats not forestalled: {why}", what, said=point.quote)
    scores.count("repeats", len(repeats))
    scores.count("repeats forestalled", sum(forestalled for _, forestalled in repeats))
    scores.count("repeats that the played calls allow", sum(allowed for allowed, _ in repeats))
    scores.count("repeats forestalled, of those", repeats.count((True, True)))
    scores.count("repeats whose rule came with them", too_late)


def _repeats(project: Project) -> Iterator[tuple[Point, list[str]]]:
    """A topic's first mention in each later conversation, with the prompts that said it before."""
    order = {prompt_id: position for position, prompt_id in enumerate(project.prompts)}
    mentions = defaultdict(list)
    for point in sorted(project.points, key=lambda point: order[point.prompt]):
        earlier = mentions[point.topic]
        conversations = {project.prompts[prompt_id].conversation for prompt_id in earlier}
        if earlier and project.prompts[point.prompt].conversation not in conversations:
            yield point, list(earlier)
        earlier.append(point.prompt)


def _topics_in_context(project: Project, observed: Replay) -> dict[str, set[str]]:
    """As each prompt was typed. Its own block comes too late to spare the user the typing."""
    so_far = {key: observed.topics_in(text) for key, text in observed.briefings.items()}
    in_context = {}
    for prompt in project.prompts.values():
        in_context[prompt.id] = set(so_far[prompt.conversation])
        so_far[prompt.conversation] |= observed.topics_in(observed.blocks[prompt.id])
    return in_context


def _score_blocks(project: Project, observed: Replay, scores: Scores) -> None:
    blocks = observed.blocks
    clear = {point.prompt for point in project.points if point.grade == "clear"}
    scores.mean("reminded", map(host.reminds, blocks.values()))
    scores.mean("reminded, clear prompts", (host.reminds(blocks[key]) for key in clear))
    scores.mean("prompts with a block", map(bool, blocks.values()))
    chars = {conversation: len(text) for conversation, text in observed.briefings.items()}
    for prompt in project.prompts.values():
        chars[prompt.conversation] += len(blocks[prompt.id])
    scores.mean("tokens a conversation", (sent / _CHARS_PER_TOKEN for sent in chars.values()))


def _score_writes(observed: Replay, scores: Scores) -> None:
    writes = observed.writes
    scores.count("played calls", len(writes))
    scores.count("played calls absorbed", sum(write.absorbed_as_repeat for write in writes))
    scores.mean(
        "played calls recalled before review", (write.recalled_before_review for write in writes)
    )
    for write in writes:
        if not (write.proposed or write.absorbed_as_repeat):
            what = f"{write.call.prompt}: {write.call.content}"
            scores.miss("Played calls that gave no candidate", what, reply=write.reply)
