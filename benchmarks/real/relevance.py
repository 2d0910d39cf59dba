"""Whether a prompt gets the lines of an instruction file that it needs, and few others."""

from benchmarks.real import host
from benchmarks.real.projects import Project, Prompt
from benchmarks.real.scores import Scores


def measure(project: Project) -> Scores:
    scores = Scores()
    if not project.relevance:
        return scores
    file_lines = project.instructions.read_text(encoding="utf-8").split("\n")
    with host.scratch_project():
        line_numbers = _import_rules(project)
        scores.count("imported rules", len(line_numbers))
        scores.count("prompts", len(project.relevance))
        for label in project.relevance:
            prompt = project.prompts[label.prompt]
            needed, fine = _numbers(label.needed), _numbers(label.fine)
            delivered = {line_numbers[key] for key in _delivered(prompt) if key in line_numbers}
            scores.count("needed lines", len(needed))
            scores.mean("recall", (line in delivered for line in needed))
            scores.count("delivered lines", len(delivered))
            scores.mean("precision", (line in needed | fine for line in delivered))
            scores.count("prompts that need none", int(not needed | fine))
            scores.mean("quiet", [] if needed | fine else [not delivered])
            for heading, lines in (
                ("Needed lines not delivered", needed - delivered),
                ("Noise delivered", delivered - needed - fine),
            ):
                if shown := {f"line {line}": file_lines[line - 1] for line in sorted(lines)}:
                    scores.miss(heading, f"{prompt.id}: {prompt.text}", **shown)
    return scores


def _import_rules(project: Project) -> dict[str, int]:
    """The line that each record starts on. The file lies outside the repository, unloaded."""
    imported = host.command("import", "instructions", str(project.instructions), "--apply")
    host.command("approve", *(candidate["id"] for candidate in imported["candidates"]))
    line_numbers = {candidate["text"]: candidate["line"] for candidate in imported["candidates"]}
    return {record_id: line_numbers[text] for record_id, text in host.records().items()}


def _delivered(prompt: Prompt) -> list[str]:
    conversation = f"only-{prompt.id}"
    sent = (host.start(conversation), host.submit(prompt, conversation))
    # Or what one prompt taught would take up room in the blocks of the next.
    if captured := host.inbox():
        host.command("reject", *captured)
    return host.ids_in("\n".join(sent))


def _numbers(references: list[str]) -> set[int]:
    return {int(reference.rpartition(":")[2]) for reference in references}
