"""Checks a request against an OpenAPI document, more strictly than the server does."""

import json
import re

from jsonschema import Draft202012Validator


class Contract:
    def __init__(self, document):
        self._components = _closed(document["components"])
        # The server tries its literal routes first.
        self._paths = sorted(document["paths"].items(), key=lambda it: it[0].count("{"))

    def faults(self, request):
        operation = self._operation(request)
        where = f"{request.method} {request.path}"
        if operation is None or operation.get("deprecated"):
            return [f"{where} is not a current operation"]
        found = [*self._in_query(operation, request), *self._in_body(operation, request)]
        return [f"{where}: {fault}" for fault in found]

    def _operation(self, request):
        for template, operations in self._paths:
            matches = re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), request.path)
            if matches and request.method.lower() in operations:
                return operations[request.method.lower()]
        return None

    def _in_query(self, operation, request):
        known = {it["name"]: it for it in operation.get("parameters", ()) if it["in"] == "query"}
        for name, values in request.query.items():
            if name not in known:
                yield f"no parameter {name}"
                continue
            # A query string has no types, so any reading of it may fit.
            readings = [values, values[0], *_as_json(values[0])]
            if all(self._errors(known[name]["schema"], it) for it in readings):
                yield f"{name} cannot be {values}"

    def _in_body(self, operation, request):
        wanted = operation.get("requestBody", {})
        kind = request.headers.get("Content-Type", "").split(";")[0]
        if not request.body:
            return ["the body is missing"] if wanted.get("required") else []
        if kind not in wanted.get("content", {}):
            return [f"it takes no {kind}"]
        if kind != "application/json":
            return []
        return self._errors(wanted["content"][kind]["schema"], request.json)

    def _errors(self, schema, value):
        validator = Draft202012Validator(schema | {"components": self._components})
        return [error.message[:200] for error in validator.iter_errors(value)]


def _closed(components):
    """The server ignores a field that it does not know, which would hide a misspelling."""
    schemas = {
        name: {"additionalProperties": False} | schema if "properties" in schema else schema
        for name, schema in components["schemas"].items()
    }
    return components | {"schemas": schemas}


def _as_json(text):
    try:
        return [json.loads(text)]
    except ValueError:
        return []
