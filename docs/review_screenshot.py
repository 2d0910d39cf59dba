"""Draws docs/images/review.svg from the real screen: `python docs/review_screenshot.py`."""

import asyncio
import re
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pi_memory.govern.evidence import new_evidence
from pi_memory.govern.inquiries import open_inquiry
from pi_memory.govern.patches.propose import op_on, propose
from pi_memory.model.enums import Layer, OpKind, SourceKind, TrustClass
from pi_memory.model.record import Statement
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.opening import open_engine
from pi_memory.operations.remember import remember
from pi_memory.policy.rules import confidence_for
from pi_memory.retain.capture.turns import capture
from pi_memory.retain.inbox import admit
from pi_memory.review.app import ReviewApp

USER, AGENT = TrustClass.USER_CORRECTION, TrustClass.AGENT_INFERENCE
RECORDS = (
    "Install dependencies with npm, and commit the lock file.",
    "Run the linter before every commit.",
    "The staging database is reset every Monday.",
    "Deploy with scripts/deploy.sh from the main branch.",
)
EXCHANGE = (
    (Role.ASSISTANT, "I ran npm install, and committed package-lock.json."),
    (Role.USER, "No, always install dependencies with pnpm, and commit the lock file."),
)
CANDIDATES = (
    ("Never log a customer's email address.", USER, "stop, never log a customer's email address"),
    ("Store prices as integer cents.", USER, "no floats! store prices as integer cents"),
    ("Always run the linter before you commit.", AGENT, None),
    ("The checkout tests need Redis on port 6380.", AGENT, None),
    ("Never edit a migration that was released.", USER, None),
    ("Webhook handlers must be idempotent.", TrustClass.REPOSITORY_TEXT, None),
    ("Keep dates in UTC in the API.", USER, None),
    ("Ask before any command that destroys data.", USER, None),
)


def fill(engine):
    now = datetime.now(UTC)
    engine.now = lambda: now - timedelta(days=41)
    records = [remember(engine, text, by="cli").record for text in RECORDS]
    engine.now = lambda: now - timedelta(hours=3)
    for text, trust, said in CANDIDATES:
        statement = Statement(
            text=text,
            scope=engine.place.scope,
            layer=Layer.L1 if text.startswith("Ask") else Layer.L2,
            trust_class=trust,
            confidence=confidence_for(trust, None, engine.policy),
        )
        source = "capture" if trust is USER else "write"
        evidence = new_evidence(
            engine, said or text, source_kind=SourceKind.CONVERSATION, trust_class=trust
        )
        admit(engine, statement, source=source, evidence=evidence)
    for talk in ("monday", "tuesday"):
        turns = [Turn(conversation=talk, role=role, text=text) for role, text in EXCHANGE]
        capture(engine, turns, live=True, source="codex")
    moved = "Deploy with tools/deploy.sh from the main branch."
    ops = [
        op_on(records[3], OpKind.UPDATE, "The file was renamed.", text=moved),
        op_on(records[2], OpKind.FLAG_FOR_REVIEW, "It is due for review.", flag="due for review"),
    ]
    propose(engine, "maintain", "Maintain 2 records", ops)
    open_inquiry(engine, "Which payment provider handles refunds?", engine.place.scope)
    engine.now = lambda: now


async def picture(engine):
    app = ReviewApp(engine)
    async with app.run_test(size=(126, 22)) as pilot:
        await pilot.pause()
        svg = app.export_screenshot(simplify=True)
    # Rich links a web font. Without it the picture loads nothing, and uses the reader's own.
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,")
    return "".join(f"{line.strip()}\n" for line in svg.splitlines() if line.strip())


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "shop")
        subprocess.run(["git", "init", "--quiet", "-b", "main", project], check=True)
        with open_engine(Path(scratch, "home"), project) as engine:
            fill(engine)
            svg = asyncio.run(picture(engine))
    (Path(__file__).parent / "images" / "review.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
