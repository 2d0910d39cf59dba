"""Writes the generated pages of docs/reference from the program itself: `make reference`.

The prose of each page is in docs/templates. Its tables come from the code.
"""

import ast
import inspect
import re
import tomllib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pi_memory import Memory, cli
from pi_memory.commands.framework.parser import JSON, SHARED
from pi_memory.shipped import shipped
from pi_memory.tools.memory import MEMORY_TOOLS

DOCS = Path(__file__).parent
PACKAGE = DOCS.parent / "pi_memory"

# A model pays for every word of a schema, so the schemas leave these to their names.
UNDESCRIBED = {
    "memory_write.scope": "Where it holds: in this project, in every project, on the current"
    " branch, or in this conversation only.",
    "memory_write.tags": "Words that help a search to find it.",
    "memory_write.confidence": "From 0 to 1. It cannot exceed what its trust class allows.",
    "memory_write.guard.level": "How firmly the call is stopped. The default is `remind`.",
    "memory_search.query": "A question, or some keywords.",
    "memory_search.mode": "Whether to search by words, by meaning or by both.",
    "memory_search.limit": "The most records to return, from 1 to 50.",
    "memory_recall_xray.query": "The prompt to explain.",
    "scratchpad.action": "Add an item, tick it, untick it, remove the ticked ones, or list all.",
    "session_search.query": "What to look for.",
}


def table(header, rows):
    cells = (" | ".join(str(cell).replace("|", "\\|") for cell in row) for row in (header, *rows))
    lines = [f"| {row} |" for row in cells]
    return "\n".join((lines[0], "|---" * len(header) + "|", *lines[1:]))


def literal(value):
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def with_default(meaning, default):
    return f"{meaning} The default is {literal(default)}." if default else meaning


def usage(parameter):
    if parameter.is_flag:
        spelled = parameter.flag + ("" if parameter.kind is bool else f" {parameter.metavar}")
    else:
        spelled = parameter.metavar
    return spelled + "..." * parameter.many


def command_entry(command):
    positional = (one for one in command.parameters if not one.is_flag)
    shown = (usage(one) if one.required else f"[{usage(one)}]" for one in positional)
    return {
        "usage": " ".join((command.name, *shown)),
        "help": command.help + (f" In pi: `/{command.slash}`." if command.slash else ""),
        "arguments": [
            (literal(usage(one)), with_default(one.arg.help, one.default))
            for one in command.parameters
        ],
    }


def commands():
    catalogue = cli.catalogue()
    sections = {
        title: [command_entry(one) for word in words for one in catalogue.under(word).values()]
        for title, words in catalogue.sections.items()
    }
    shared = [(f"`{flag} NAME`", meaning) for flag, meaning in SHARED.items()]
    return {
        "shared": [("`--json`", JSON), *shared],
        "sections": sections,
        "words": catalogue.sections,
    }


def tool_arguments(tool, schema, prefix=""):
    for name, field in schema["properties"].items():
        meaning = field.get("description") or UNDESCRIBED[f"{tool}.{prefix}{name}"]
        yield (
            literal(prefix + name) + " (required)" * (name in schema.get("required", ())),
            with_default(meaning, field.get("default")),
            ", ".join(map(literal, field.get("enum", ()))) or field["type"],
        )
        if "properties" in field:
            yield from tool_arguments(tool, field, f"{name}.")


def tools():
    return {"tools": [(one, list(tool_arguments(one.name, one.schema))) for one in MEMORY_TOOLS]}


def settings():
    """The comment above a key in the default policy is its meaning."""
    text = (shipped("policies") / "strict.toml").read_text(encoding="utf-8")
    defaults = tomllib.loads(text)
    keys = [
        (
            f"`{section}.{key}`",
            literal(defaults[section][key]),
            " ".join(comment.replace("#", "").split()),
        )
        for section, body in re.findall(r"(?ms)^\[(\w+)\]\n(.*?)(?=^\[|\Z)", text)
        for comment, key in re.findall(r"(?m)((?:^#.*\n)+)(\w+) =", body)
    ]
    trust = [(literal(name), *values.values()) for name, values in defaults["trust"].items()]
    return {"keys": keys, "trust": trust}


def python():
    methods = []
    for name in (name for name in vars(Memory) if not name.startswith("_")):
        method = getattr(Memory, name)
        parameters = [
            one.replace(annotation=one.empty)
            for one in inspect.signature(method).parameters.values()
            if one.name != "self"
        ]
        methods.append((name, inspect.Signature(parameters), inspect.getdoc(method)))
    return {"methods": methods}


def errors():
    """Any class that sets a `code` is an error, and its docstring says what the code means."""
    meanings = {
        code[1]: ast.get_docstring(node)
        for path in PACKAGE.rglob("*.py")
        if "\n    code = " in (source := path.read_text(encoding="utf-8"))
        for node in ast.parse(source).body
        if isinstance(node, ast.ClassDef) and node.name != "PiMemoryError"
        if (code := re.search(r"(?m)^    code = '(\w+)'$", ast.unparse(node)))
    }
    if missing := [code for code, meaning in meanings.items() if not meaning]:
        raise ValueError(f"Give the errors with these codes a docstring: {', '.join(missing)}")
    return {
        "codes": [(literal(code), " ".join(meanings[code].split())) for code in sorted(meanings)]
    }


def pages():
    """The text of each page, by its path."""
    templates = Environment(
        loader=FileSystemLoader(DOCS / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals["table"] = table
    return {
        DOCS / "reference" / f"{page.__name__}.md": templates.get_template(
            f"{page.__name__}.md.jinja"
        ).render(page())
        for page in (commands, tools, settings, python, errors)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
