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
        self.configs = {}
        # The facts of each document, by its bank and id.
        self.facts = {}
        # While this is a list, retains wait in it.
        self.held = None

    def release(self):
        held, self.held = self.held, None
        for work in held:
            self._retain(*work)

    def __call__(self, request):
        if request.path in ("/health", "/version"):
            return 200, {"api_version": "1.1.0", "features": {"store_document_text": True}}
        if request.headers.get("Authorization") != f"Bearer {API_KEY}":
            return 401, {"detail": "Invalid API key"}
        bank, rest = map(unquote, _IN_BANK.fullmatch(request.path).groups())
        if request.is_("POST /memories"):
            return self._accept(bank, request.json)
        if rest.startswith("operations/"):
            return 200, {"status": self.operations.get(rest.split("/")[1], "not_found")}
        if request.method == "PUT" and not rest:
            self.banks.setdefault(bank, {})
            return 200, {"bank_id": bank}
        if bank not in self.banks:
            return _MISSING
        if rest == "config":
            updates = request.json["updates"] if request.method == "PATCH" else {}
            self.configs[bank] = self._config(bank) | updates
            return 200, {"config": self.configs[bank]}
        if rest.startswith("memories/") and request.method != "POST":
            return self._memories(bank, request, rest.removeprefix("memories/"))
        if request.method == "DELETE" and not rest:
            return 200, self.banks.pop(bank)
        return self._read(bank, request, rest)

    def _config(self, bank):
        default = {"store_document_text": True, "retain_extraction_mode": "chunks"}
        return self.configs.get(bank, default)

    def _memories(self, bank, request, name):
        facts = [fact for id_ in self.banks[bank] for fact in self.facts[bank, id_]]
        if name != "list":
            (fact,) = (it for it in facts if it["id"] == name)
            fact.update(text=request.json["text"], context=request.json["context"])
            return 200, fact
        for field in ("document_id", "state"):
            facts = [it for it in facts if request.query.get(field, [it[field]]) == [it[field]]]
        return _page(facts, request.query)

    def _read(self, bank, request, rest):
        documents = self.banks[bank]
        if rest.startswith("documents/"):
            take = documents.pop if request.method == "DELETE" else documents.get
            found = take(rest.removeprefix("documents/"), None)
            return (200, found) if found else _MISSING
        if rest == "memories/recall":
            found = _tagged(documents, request.json["tag_groups"][0]["tags"])
            return 200, {"results": [fact for it in found for fact in self.facts[bank, it["id"]]]}
        query = request.query
        found = _tagged(documents, query.get("tags")) if rest == "documents" else []
        found = [it for it in found if query.get("q", [""])[0] in it["id"]]
        return _page(found, query)

    def _accept(self, bank, body):
        operation_id = body.get("operation_id")
        appends = any(item.get("update_mode") == "append" for item in body["items"])
        if appends and not self._config(bank)["store_document_text"]:
            return 400, {"detail": "update_mode='append' needs store_document_text"}
        if operation_id is None or operation_id not in self.operations:
            self.banks.setdefault(bank, {})
            self.operations[operation_id] = "pending"
            work = (bank, operation_id, body["items"])
            self._retain(*work) if self.held is None else self.held.append(work)
        return 200, {"operation_id": operation_id}

    def _retain(self, bank, operation_id, items):
        config = self._config(bank)
        for item in items:
            text, old = item["content"], self.banks[bank].get(item["document_id"])
            if old and item.get("update_mode") == "append":
                text = _joined(old["original_text"], text)
            self.banks[bank][item["document_id"]] = {
                "id": item["document_id"],
                "original_text": text if config["store_document_text"] else None,
                "content_hash": hashlib.sha256(text.encode()).hexdigest(),
                "tags": item.get("tags", []),
                "document_metadata": item.get("metadata"),
                "retain_params": {"context": item.get("context")},
            }
            self.facts[bank, item["document_id"]] = _facts(item, text, config)
        self.operations[operation_id] = "completed"


def _joined(old, new):
    arrays = old.startswith("[") and new.startswith("[")
    return json.dumps(json.loads(old) + json.loads(new)) if arrays else f"{old}\n{new}"


def _tagged(documents, tags):
    return [it for it in documents.values() if not tags or set(tags) & set(it["tags"])]


def _page(found, query):
    page = found[int(query.get("offset", [0])[0]) :][: int(query.get("limit", [100])[0])]
    return 200, {"items": page, "total": len(found)}


def _facts(item, text, config):
    """The text itself, or as from the real server's mock LLM, its lines and one more."""
    whole = config["retain_extraction_mode"] == "chunks"
    texts = [text] if whole else [*text.split("\n"), "Extracted."]
    return [
        {
            "id": hashlib.sha256(f"{item['document_id']} {number}".encode()).hexdigest(),
            "text": text,
            "context": item.get("context"),
            "state": "valid",
            "document_id": item["document_id"],
            "tags": item.get("tags", []),
            "metadata": item.get("metadata"),
        }
        for number, text in enumerate(texts)
    ]
