"""Records, their history and ledger, the inbox, notes and tombstones."""

from alembic import op

revision = "0001"
down_revision = None

SCOPE = """
    profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT,
    thread TEXT, branch TEXT, paths JSON NOT NULL"""

STATEMENT = f"""
    text TEXT NOT NULL, text_key TEXT NOT NULL, {SCOPE},
    layer TEXT NOT NULL, kind TEXT NOT NULL, rule_type TEXT, trust_class TEXT,
    confidence FLOAT NOT NULL, pinned BOOLEAN NOT NULL, heading TEXT NOT NULL,
    tags JSON NOT NULL, domains JSON NOT NULL, applies_when JSON NOT NULL,
    does_not_apply_when JSON NOT NULL, known_exceptions JSON NOT NULL,
    cites JSON NOT NULL, evidence_ids JSON NOT NULL, origin TEXT"""

ROW = "seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL"

# A ledger entry has no hash only while the engine is applying its patch.
UNLESS_APPLYING = """
    WHEN NOT EXISTS (
        SELECT 1 FROM versions JOIN ledger ON ledger.seq = versions.entry
        WHERE versions.record_id = NEW.id AND versions.version = NEW.version
          AND ledger.hash IS NULL
    )"""
REFUSE = "BEGIN SELECT RAISE(ABORT, 'memories change only by applying a patch'); END"

SCHEMA = [
    "CREATE TABLE meta (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE projects (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL)",
    """CREATE TABLE aliases (
        kind TEXT NOT NULL, value TEXT NOT NULL, project TEXT NOT NULL,
        PRIMARY KEY (kind, value))""",
    f"""CREATE TABLE memories (
        {ROW}, {STATEMENT},
        updated_at TEXT NOT NULL, version INTEGER NOT NULL, status TEXT NOT NULL,
        stability TEXT NOT NULL, review_at TEXT, review_days INTEGER,
        change_condition TEXT NOT NULL, decayed_at TEXT, flag TEXT NOT NULL,
        valid_from TEXT, valid_to TEXT, supersedes JSON NOT NULL, superseded_by JSON NOT NULL)""",
    "CREATE INDEX memories_text_key ON memories (text_key)",
    "CREATE INDEX memories_origin ON memories (origin) WHERE origin IS NOT NULL",
    "CREATE INDEX memories_standing ON memories (project) WHERE layer = 'L1' OR pinned",
    """CREATE INDEX memories_cued ON memories (project)
        WHERE applies_when != '[]' OR paths != '[]'""",
    """CREATE TABLE versions (
        seq INTEGER PRIMARY KEY, record_id TEXT NOT NULL, version INTEGER NOT NULL,
        entry INTEGER NOT NULL, position INTEGER NOT NULL, erases BOOLEAN NOT NULL,
        digest TEXT NOT NULL, salt TEXT, state TEXT,
        UNIQUE (record_id, version))""",
    "CREATE INDEX versions_entry ON versions (entry)",
    """CREATE TABLE ledger (
        seq INTEGER PRIMARY KEY, patch_id TEXT NOT NULL, at TEXT NOT NULL,
        approved_by TEXT NOT NULL, hash TEXT)""",
    "CREATE INDEX ledger_patch ON ledger (patch_id)",
    f"CREATE TRIGGER memories_insert BEFORE INSERT ON memories {UNLESS_APPLYING} {REFUSE}",
    f"CREATE TRIGGER memories_update BEFORE UPDATE ON memories {UNLESS_APPLYING} {REFUSE}",
    f"CREATE TRIGGER memories_delete BEFORE DELETE ON memories {REFUSE}",
    f"""CREATE TABLE patches (
        {ROW}, profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT,
        source TEXT NOT NULL, summary TEXT NOT NULL, status TEXT NOT NULL, risk TEXT NOT NULL,
        applied_at TEXT, approved_by TEXT, undoes TEXT)""",
    "CREATE INDEX patches_status ON patches (status)",
    """CREATE TABLE ops (
        seq INTEGER PRIMARY KEY, patch_id TEXT NOT NULL, position INTEGER NOT NULL,
        kind TEXT NOT NULL, record_id TEXT, expected_version INTEGER, record JSON,
        replacement_id TEXT, changes JSON NOT NULL, candidate_id TEXT, conflicts_with TEXT,
        purge BOOLEAN NOT NULL, overrule BOOLEAN NOT NULL, deletion_reason TEXT,
        reason TEXT NOT NULL, risk TEXT NOT NULL, status TEXT NOT NULL, problem TEXT NOT NULL,
        UNIQUE (patch_id, position))""",
    f"""CREATE TABLE evidence (
        {ROW}, {SCOPE},
        source_kind TEXT NOT NULL, trust_class TEXT NOT NULL, excerpt TEXT NOT NULL,
        source TEXT NOT NULL, polarity TEXT NOT NULL, redaction TEXT NOT NULL, turn TEXT,
        cites JSON NOT NULL, analysis JSON)""",
    "CREATE INDEX evidence_redaction ON evidence (redaction)",
    f"""CREATE TABLE candidates (
        {ROW}, {STATEMENT},
        source TEXT NOT NULL, status TEXT NOT NULL, durability TEXT NOT NULL,
        live BOOLEAN NOT NULL, replaces TEXT, worth_score FLOAT, worth_reasons JSON NOT NULL,
        "match" JSON NOT NULL, verification TEXT NOT NULL, concerns JSON NOT NULL,
        record_id TEXT, vector BLOB)""",
    "CREATE INDEX candidates_text_key ON candidates (text_key)",
    "CREATE INDEX candidates_status ON candidates (status, live)",
    f"""CREATE TABLE inquiries (
        {ROW}, {SCOPE},
        question TEXT NOT NULL, updated_at TEXT NOT NULL, context TEXT NOT NULL,
        status TEXT NOT NULL, priority TEXT NOT NULL, "conflict" BOOLEAN NOT NULL,
        tags JSON NOT NULL, record_ids JSON NOT NULL, evidence_ids JSON NOT NULL,
        answer TEXT NOT NULL, settled_by TEXT)""",
    'CREATE INDEX inquiries_status ON inquiries (status, "conflict")',
    f"CREATE TABLE notes ({ROW}, {SCOPE}, text TEXT NOT NULL, decision BOOLEAN NOT NULL)",
    "CREATE INDEX notes_created_at ON notes (created_at)",
    f"CREATE TABLE scratchpad ({ROW}, {SCOPE}, text TEXT NOT NULL, done BOOLEAN NOT NULL)",
    f"""CREATE TABLE reinforcements (
        {ROW}, record_id TEXT NOT NULL, outcome TEXT NOT NULL, thread TEXT, evidence_id TEXT,
        note TEXT NOT NULL)""",
    "CREATE INDEX reinforcements_record ON reinforcements (record_id)",
    """CREATE TABLE recalls (
        record_id TEXT NOT NULL PRIMARY KEY, last_at TEXT NOT NULL, times INTEGER NOT NULL)""",
    f"""CREATE TABLE tombstones (
        {ROW}, {SCOPE},
        mode TEXT NOT NULL, reason TEXT NOT NULL, record_id TEXT, origin TEXT,
        "key" TEXT NOT NULL, normaliser INTEGER NOT NULL,
        marks JSON NOT NULL, part_marks JSON NOT NULL)""",
    """CREATE VIRTUAL TABLE record_terms USING fts5(terms, tokenize = "ascii tokenchars '_+#'")""",
    """CREATE TABLE embeddings (
        collection TEXT NOT NULL, seq INTEGER NOT NULL, shelf INTEGER NOT NULL, stamp INTEGER,
        PRIMARY KEY (collection, seq)) WITHOUT ROWID""",
    "CREATE INDEX embeddings_stamp ON embeddings (collection, stamp)",
]


def upgrade() -> None:
    for statement in SCHEMA:
        op.get_bind().exec_driver_sql(statement)
