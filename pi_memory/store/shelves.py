"""How the indexes keep one profile, resource and project apart from the others."""

import hashlib

Shelf = tuple[str, str, str | None]


def number_of(shelf: Shelf) -> int:
    name = "\x1f".join(part or "" for part in shelf)
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=5).digest())


def indexed(shelf: int, term: str) -> str:
    """A term as the keyword index holds it."""
    return f"{shelf:010x}{term}"


def phrase(shelf: int, term: str) -> str:
    """A term as a query of that index names it."""
    return '"' + indexed(shelf, term).replace('"', '""') + '"'
