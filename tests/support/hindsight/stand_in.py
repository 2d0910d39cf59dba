"""As much of Hindsight as sync needs, in memory.

The integration tests run the same scenarios against the real server, which keeps this honest.
"""

import hashlib
import json
import re
from urllib.parse import unquote

from tests.support.hindsight.gate import API_KEY

_IN_BANK = re.compile(r"/v1/default/banks/([^/]+)/?(.*)")
_MISSING = (404, {"detail": "Not found"})


class StandIn:
    def __init__(self):
        self.banks = {}
        self.operations = {}
        # While this is a list, retains wait in it.
        self.held = None

    def release(self):
        held, self.held = self.held, None
        for work in held:
            self._retain(*work)

    def __call__(self, request):
        if request.path in ("/health", "/version"):
            return 200, {"api_version": "1.1.0"}
        if request.headers.get("Authorization") != f"Bearer {API_KEY}":
            return 401, {"detail": "Invalid API key"}
        bank, rest = map(unquote, _IN_BANK.fullmatch(request.path).groups())
        if request.is_("POST /memories"):
            return self._accept(bank, request.json)
        if rest.startswith("operations/"):
            return 200, {"status": self.operations.get(rest.split("/")[1], "not_found")}
        if bank not in self.banks:
            return _MISSING
        if request.method == "DELETE" and not rest:
            return 200, self.banks.pop(bank)
        return self._read(self.banks[bank], request, rest)

    def _read(self, documents, request, rest):
        if rest.startswith("documents/"):
            take = documents.pop if request.method == "DELETE" else documents.get
            found = take(rest.removeprefix("documents/"), None)
            return (200, found) if found else _MISSING
        if rest == "memories/recall":
            found = _tagged(documents, request.json["tag_groups"][0]["tags"])
            return 200, {"results": [_fact(document) for document in found]}
        query = request.query
        found = _tagged(documents, query.get("tags")) if rest == "documents" else []
        found = [it for it in found if query.get("q", [""])[0] in it["id"]]
        page = found[int(query.get("offset", [0])[0]) :][: int(query["limit"][0])]
        return 200, {"items": page, "total": len(found)}

    def _accept(self, bank, body):
        operation_id = body.get("operation_id")
        if operation_id is None or operation_id not in self.operations:
            self.banks.setdefault(bank, {})
            self.operations[operation_id] = "pending"
            work = (bank, operation_id, body["items"])
            self._retain(*work) if self.held is None else self.held.append(work)
        return 200, {"operation_id": operation_id}

    def _retain(self, bank, operation_id, items):
        for item in items:
            text, old = item["content"], self.banks[bank].get(item["document_id"])
            if old and item.get("update_mode") == "append":
                text = _joined(old["original_text"], text)
            self.banks[bank][item["document_id"]] = {
                "id": item["document_id"],
                "original_text": text,
                "content_hash": hashlib.sha256(text.encode()).hexdigest(),
                "tags": item.get("tags", []),
                "document_metadata": item.get("metadata"),
                "retain_params": {"context": item.get("context")},
            }
        self.operations[operation_id] = "completed"


def _joined(old, new):
    arrays = old.startswith("[") and new.startswith("[")
    return json.dumps(json.loads(old) + json.loads(new)) if arrays else f"{old}\n{new}"


def _tagged(documents, tags):
    return [it for it in documents.values() if not tags or set(tags) & set(it["tags"])]


def _fact(document):
    return {
        "id": f"fact-{document['id']}",
        "text": document["original_text"],
        "document_id": document["id"],
        "tags": document["tags"],
        "metadata": document["document_metadata"],
    }
