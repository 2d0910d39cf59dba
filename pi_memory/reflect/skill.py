"""Drafts an Agent Skill from a procedure. It is saved as a report, and a person installs it."""

import json
from typing import ClassVar

from pi_memory.engine import Engine
from pi_memory.model.values import map_text
from pi_memory.model.wording import count
from pi_memory.reflect.markdown import code, escape, one_line
from pi_memory.reflect.procedures import Procedure, find_procedure
from pi_memory.reflect.report import Outline, Report
from pi_memory.reflect.saving import publish
from pi_memory.text.secrets.scan import redact


class SkillDraft(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "skill-draft"

    procedure_id: str
    name: str
    # Within whichever skills folder the person's agent reads.
    suggested_path: str
    text: str

    def outline(self) -> Outline:
        return Outline(
            title="Skill draft",
            summary=f"Read it, then copy it to {self.suggested_path} in your skills folder.",
        )


def draft_skill(engine: Engine, procedure_id: str) -> SkillDraft:
    def draft(engine: Engine) -> SkillDraft:
        # Redacted before it is escaped, since a backslash would hide a secret's shape.
        procedure = map_text(find_procedure(engine, procedure_id), redact)
        return SkillDraft(
            procedure_id=procedure.id,
            name=procedure.suggested_skill_name,
            suggested_path=f"{procedure.suggested_skill_name}/SKILL.md",
            text=_skill(procedure),
        )

    return publish(engine, draft, save=True, files=lambda _, report: {".md": report.text})


def _skill(procedure: Procedure) -> str:
    description = f"This project's steps, in order. {procedure.when_to_use}"
    # A JSON string is a YAML scalar, whatever it holds.
    front_matter = (
        f"---\nname: {procedure.suggested_skill_name}\n"
        f"description: {json.dumps(one_line(description), ensure_ascii=False)}\n"
        f"metadata:\n  procedure: {procedure.id}\n---"
    )
    steps = []
    for number, step in enumerate(procedure.steps, 1):
        marker = f"{number}. "
        steps.append(marker + escape(step.text))
        steps += (f"{' ' * len(marker)}- {escape(detail)}" for detail in step.details)
    records = f"{count(len(procedure.record_ids), 'record')} in pi-memory"
    order = f", in the order of {code(procedure.source)}" if procedure.source else ""
    lists = {
        "Steps": steps,
        "Where it applies": [f"- {code(path)}" for path in procedure.paths],
        "When not to use it": [f"- {escape(exception)}" for exception in procedure.exceptions],
        "Sources": [
            f"Drafted from {records}{order}: {', '.join(map(code, procedure.record_ids))}."
        ],
    }
    blocks = [front_matter, f"# {escape(procedure.title)}", escape(procedure.when_to_use)]
    blocks += (f"## {heading}\n\n" + "\n".join(lines) for heading, lines in lists.items() if lines)
    return "\n\n".join(blocks) + "\n"
