"""Where a new rule goes, so that nobody else is likely to put one there at the same time.

Git merges two additions if one unchanged line lies between them. The place after a rule belongs to
whoever shared that rule. The places after the spacers are for those who have shared none yet.
"""

from collections.abc import Callable, Collection

from pi_memory.text.shared.rule import digest
from pi_memory.text.shared.section import Document


def place_for(
    document: Document, text: str, own: Collection[str], rank: Callable[[], tuple[int, int]]
) -> int:
    """The line before which it goes. `rank` gives this author's place among how many."""
    places = [item.end for item in document.items if item.rule.id in own]
    if not places:
        places, (position, authors) = document.open_places, rank()
        places = places[position % len(places) :: authors]
    return places[int(digest(text), 16) % len(places)]
