"""A small data folder in the layout of pi-persistent-intelligence."""

import json

PURGED = "Sam leaves early for the quokka clinic on Fridays."


def record(name, statement, **fields):
    return {
        "id": f"mem_{name}",
        "layer": "L2",
        "scope": {"type": "global"},
        "statement": statement,
        "evidence": [{"type": "conversation", "ref": f"said-{name}", "note": "From a chat"}],
        "confidence": 0.95,
        "created_at": "2026-04-23",
        "updated_at": "2026-04-23",
        "status": "active",
        "vault_ref": None,
    } | fields


def said(row):
    return {
        "id": row["evidence"][0]["ref"],
        "created_at": "2026-04-23T09:00:00.000Z",
        "source_kind": "conversation",
        "source_summary": row["statement"],
        "trust_class": "direct_user_instruction",
        "related_memory_ids": [row["id"]],
    }


def tombstone(name, mode):
    return {
        "id": f"tomb_{name}",
        "deleted_record_id": f"mem_{name}",
        "deleted_at": "2026-05-01T08:00:00.000Z",
        "deletion_mode": mode,
    }


def sample():
    """Each file's rows or text, by its path."""
    shop = {"type": "project", "project": "shop"}
    brief = record("brief", "The user wants brief answers.", layer="L1")
    ours = [
        record(
            "yarn", "Install with yarn.", scope=shop, status="superseded", superseded_by=["mem_bun"]
        ),
        record(
            "bun",
            "Install with bun.",
            scope=shop,
            supersedes=["mem_yarn"],
            does_not_apply_when=["docs site"],
        ),
    ]
    theirs = record("cents", "Keep money in cents.", scope={"type": "project", "project": "books"})
    gone = record("force", "Force push when in doubt.", status="deleted")
    legacy = record("old", "Squash before merging.", evidence=[{"ref": "daily/2026-04-23.md"}])
    purged = record("sam", "[deleted]", status="deleted", tags=["quokka"])
    return {
        "memory/L1.identity.jsonl": [brief],
        "memory/L2.playbooks.jsonl": [gone, legacy, purged],
        "memory/projects/shop.jsonl": ours,
        "memory/projects/books.jsonl": [theirs],
        "memory/evidence.jsonl": [said(it) for it in (brief, *ours, theirs, gone)]
        + [said(purged) | {"source_summary": "Something about a quokka"}],
        "memory/tombstones.jsonl": [
            tombstone("force", "audit_preserving"),
            tombstone("sam", "privacy_purge"),
        ],
        "memory/inquiries.jsonl": [
            {"id": "inq_1", "question": "Is the docs site on bun?", "status": "open"}
        ],
        "memory/reinforcement.jsonl": [
            {"id": "rein_1", "memory_id": "mem_bun", "outcome": "implicit_success"}
        ],
        "inbox/captured.jsonl": [
            {
                "id": "cap_logs",
                "text": "Log through the shared logger.",
                "source": {"cwd": "/nowhere/shop"},
                "primary_trust_class": "user_correction",
                "verification_status": "verified",
                "confidence": 0.99,
            },
            {
                "id": "cap_sam",
                "text": "On Fridays Sam is at the quokka clinic.",
                "status": "patched",
            },
        ],
        "patches/one.json": json.dumps({"ops": [{"op": "add", "record": record("sam", PURGED)}]}),
        "daily/2026-04-23.md": f"#decision we move to bun\n\nThe build was slow. {PURGED}\n",
        "scratchpad.md": "# Scratchpad\n\n- [ ] Ask about the cache\n- [x] Drop webpack\n",
    }


def save_folder(folder, files, save=str.encode):
    for name, content in files.items():
        if not isinstance(content, str):
            rows = (it if isinstance(it, str) else json.dumps(it) for it in content)
            content = "".join(f"{row}\n" for row in rows)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(save(content))
    return folder
