"""The command line in many folders, and clones of one starter whose remotes are never contacted."""

import json


class Places:
    def __init__(self, cli, git, starter, base, monkeypatch):
        self.starter = starter
        self._cli, self._git, self._base, self._monkeypatch = cli, git, base, monkeypatch

    def run(self, folder, *words, **options):
        with self._monkeypatch.context() as patch:
            patch.chdir(folder)
            return self._cli(*words, **options)

    def json(self, folder, *words, **options):
        return json.loads(self.run(folder, *words, "--json", **options).out)

    def teach(self, folder, text, *flags):
        return self.json(folder, "remember", text, *flags)["record"]["id"]

    def rules(self, folder):
        return sorted(record["text"] for record in self.json(folder, "list")["records"])

    def inbox(self, folder):
        return [candidate["text"] for candidate in self.json(folder, "inbox")["candidates"]]

    def folder(self, name):
        (folder := self._base / name).mkdir(parents=True, exist_ok=True)
        return folder

    def clone(self, name, remote=None, *, of=None, shallow=False):
        folder = self._base / name
        depth = ("--depth", "1") if shallow else ()
        self._git(self._base, "clone", *depth, (of or self.starter).as_uri(), folder)
        if remote:
            self.point(folder, remote)
        return folder

    def point(self, folder, remote):
        url = remote if ":" in remote or remote[0] == "/" else f"git@git.example:{remote}.git"
        self._git(folder, "config", "remote.origin.url", url)

    def submodule(self, parent, source, path):
        self._git(parent, "-c", "protocol.file.allow=always", "submodule", "add", source, path)
        return parent / path
