"""Finds the records that a person taught, as against those that came in bulk."""

import msgspec

from pi_memory.model.record import Record
from pi_memory.model.scope import Place
from pi_memory.model.sharing import ORIGIN
from pi_memory.store.store import Store

_HERE = (
    "status IN ('active', 'contested') AND profile = :profile AND resource = :resource "
    "AND ifnull(project, :project) = :project"
)
# An export that nobody vouched for has an agent's trust at most, and only its patch tells it apart.
_BY_A_PERSON = f"""(origin LIKE '{ORIGIN}%' OR origin IS NULL AND ifnull(trust_class, '') NOT IN (
        'repository_text', 'generated_content', 'third_party_documentation'))
    AND (trust_class IN ('direct_user_instruction', 'user_correction') OR NOT EXISTS (
        SELECT 1 FROM versions JOIN ledger ON ledger.seq = entry
        JOIN patches ON patches.id = patch_id
        WHERE record_id = memories.id AND versions.version = 1 AND source = 'import bundle'))"""
_TAUGHT = f"""SELECT json_group_array(seq) FILTER (WHERE kind = 'instruction'),
    json_group_array(seq) FILTER (WHERE kind != 'instruction')
    FROM memories WHERE {_HERE} AND layer != 'L1' AND NOT pinned
    AND ifnull(branch, '') IN ('', :branch) AND ifnull(thread, '') IN ('', :thread)
    AND (:in_folder OR paths = '[]') AND {_BY_A_PERSON}"""
_REASSERTED = f"""SELECT seq FROM memories INDEXED BY memories_reasserted
    WHERE json_array_length(evidence_ids) > 1 AND {_HERE}
    UNION SELECT seq FROM memories
    WHERE id IN (SELECT record_id FROM reinforcements WHERE repeat) AND {_HERE}"""


def taught_seqs(store: Store, place: Place) -> list[int]:
    """Those that can hold here and are not standing: rules before facts, the newest first."""
    rules, facts = map(msgspec.json.decode, store.db.rows(_TAUGHT, _named(place))[0])
    return sorted(rules, reverse=True) + sorted(facts, reverse=True)


def taught_ids(store: Store, place: Place) -> set[str]:
    """All of them, standing or not, whatever their branch or paths."""
    query = f"SELECT id FROM memories WHERE {_HERE} AND {_BY_A_PERSON}"
    return {id_ for (id_,) in store.db.rows(query, _named(place))}


def reasserted(store: Store, place: Place) -> dict[int, Record]:
    """By seq, the current records that were repeated, or have more than one piece of evidence."""
    return store.records.at([seq for (seq,) in store.db.rows(_REASSERTED, _named(place))])


def _named(place: Place) -> dict[str, object]:
    return {
        "profile": place.profile,
        "resource": place.resource,
        "project": place.project,
        "branch": place.branch,
        "thread": place.thread,
        "in_folder": place.cwd != place.root,
    }
