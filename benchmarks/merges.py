"""How often git merges two people's changes to a shared section: `python -m benchmarks.merges`."""

import argparse
import random
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from pi_memory.exchange.sharing.placing import place_for
from pi_memory.text.shared.conflicts import settled
from pi_memory.text.shared.rule import SharedRule, id_for
from pi_memory.text.shared.section import Document

SIZES = (0, 1, 2, 5, 20, 80)
AUTHORS = 5
Sides = tuple[Document, Document]


class Team:
    """A section that grew a rule at a time, each from one of up to three people."""

    def __init__(self, size: int, chance: random.Random) -> None:
        self.chance = chance
        self.base = Document(b"# Agents\n", "AGENTS.md").with_section()
        self.own: list[set[str]] = [set() for _ in range(AUTHORS)]
        for number in range(size):
            who = number if number < 2 else chance.randrange(3)
            grown = self.adding(self.own[who], (who, AUTHORS))
            self.own[who] |= grown.rules.keys() - self.base.rules.keys()
            self.base = grown

    def rule(self) -> SharedRule:
        text = f"Rule {self.chance.getrandbits(48):x} holds."
        return SharedRule(id=id_for(text), text=text)

    def adding(self, own: Collection[str] = (), rank: tuple[int, int] = (0, 1)) -> Document:
        rule = self.rule()
        return self.base.changed({}, {place_for(self.base, rule.text, own, lambda: rank): [rule]})

    def in_order(self) -> Document:
        """For comparison: at any place among the rules, as sorting would put it."""
        places = [self.base.open_places[0], *(it.end for it in self.base.items)]
        return self.base.changed({}, {self.chance.choice(places): [self.rule()]})

    def newcomers(self, authors: int) -> Sides:
        one, other = self.chance.sample(range(authors), 2)
        return self.adding((), (one, authors)), self.adding((), (other, authors))

    def removing(self) -> Document:
        return self.base.changed({self.chance.choice([*self.base.rules]): None}, {})


# Each with the fewest rules that it needs.
CASES: dict[str, tuple[int, Callable[[Team], Sides]]] = {
    "Both have shared before": (2, lambda it: (it.adding(it.own[0]), it.adding(it.own[1]))),
    "One has shared before": (1, lambda it: (it.adding(it.own[0]), it.adding())),
    "Neither has, among 9 authors": (0, lambda it: it.newcomers(9)),
    "Neither has, among 30 authors": (0, lambda it: it.newcomers(30)),
    "Neither has shared or committed": (0, lambda it: (it.adding(), it.adding())),
    "One person, on two branches": (1, lambda it: (it.adding(it.own[0]), it.adding(it.own[0]))),
    "One adds, the other removes": (1, lambda it: (it.adding(it.own[0]), it.removing())),
    "A sorted list, for comparison": (0, lambda it: (it.in_order(), it.in_order())),
}


def merges(folder: Path, base: Document, sides: Sides) -> bool:
    """Whether git needed no help. With or without it, the result must hold what both did."""
    files = [folder / name for name in ("ours", "base", "theirs")]
    for file, document in zip(files, (sides[0], base, sides[1]), strict=True):
        file.write_bytes(document.data)
    done = subprocess.run(["git", "merge-file", "-p", *files], capture_output=True, check=False)
    merged = Document(done.stdout, base.name)
    merged = settled(merged, base.rules) if done.returncode else merged
    ours, theirs = (set(it.rules) for it in sides)
    if set(merged.rules) != (ours & theirs) | ((ours | theirs) - set(base.rules)):
        raise SystemExit(f"A merge lost a rule, or brought one back:\n{merged.data.decode()}")
    return not done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=300, help="for each case and size")
    pairs, chance = parser.parse_args().pairs, random.Random(0)
    teams = {size: [Team(size, chance) for _ in range(10)] for size in SIZES}
    print(f"| Rules in the section | {' | '.join(map(str, SIZES))} |\n|---|{'---|' * len(SIZES)}")
    with tempfile.TemporaryDirectory() as folder:
        for name, (fewest, change) in CASES.items():
            cells = []
            for size in SIZES:
                chosen = chance.choices(teams[size], k=pairs) if size >= fewest else []
                clean = sum(merges(Path(folder), it.base, change(it)) for it in chosen)
                cells.append(f"{clean / pairs:.0%}" if chosen else "")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
