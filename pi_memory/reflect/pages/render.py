"""Fills the templates. A page loads nothing, and its policy lets only its own script run."""

import base64
import hashlib
import re
from datetime import datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pi_memory.model.times import shown
from pi_memory.reflect.graph import Graph
from pi_memory.reflect.maintenance.maintain import Maintenance
from pi_memory.reflect.markdown import one_line
from pi_memory.reflect.overview import overview
from pi_memory.reflect.pages.lifelines import lifelines
from pi_memory.reflect.pages.tiles import tiles
from pi_memory.reflect.report import Report
from pi_memory.reflect.timeline import Timeline
from pi_memory.text.secrets.scan import redact


def page(report: Report, project: str, now: datetime) -> str | None:
    """None for a report that has no picture."""
    picture: object
    match report:
        case Graph():
            picture, script = overview(report.nodes, report.edges), "graph.js"
        case Timeline():
            picture, script = lifelines(report, now), "filter.js"
        case Maintenance():
            picture, script = tiles(report), "filter.js"
        case _:
            return None
    code = _asset(script)
    return (
        _templates()
        .get_template(f"{report.NAME}.html")
        .render(
            outline=report.outline(),
            picture=picture,
            project=redact(project),
            now=now,
            style=Markup(_asset("page.css") + _asset(f"{report.NAME}.css")),
            script=Markup(code),
            script_hash=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
        )
    )


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__ or "", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value) if type(value) is str else value,
    )
    templates.filters["with_code"] = _with_code
    templates.filters["shown"] = shown
    return templates


def _asset(name: str) -> str:
    return (files(__package__ or "") / "assets" / name).read_text(encoding="utf-8")


def _with_code(text: str) -> Markup:
    """Escaped first, so the only markup in the result is the tag put there now."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(one_line(text)))))
