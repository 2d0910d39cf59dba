"""The hashes in Hindsight's ids and tags. A hook's precheck needs them, and nothing else here."""

import hashlib


def digest(text: str, digits: int) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:digits]


def session_key(conversation_id: str) -> str:
    return digest(conversation_id, 16) if conversation_id else "manual"
