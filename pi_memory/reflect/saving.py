"""Makes a report, redacts it, and saves it where a purge can reach it."""

import os
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.home import REPORTS
from pi_memory.files import write_file
from pi_memory.model.errors import BadInput, StoreUnavailable
from pi_memory.reflect.markdown import markdown
from pi_memory.reflect.report import R, Report, redacted

# A report's files, as their text by suffix.
Files = dict[str, str]


def as_files(engine: Engine, report: Report) -> Files:
    from pi_memory.reflect.pages.render import page

    files = {".md": markdown(report.outline())}
    if html := page(report, engine.checkout.root.name, engine.now()):
        files[".html"] = html
    return files


def publish(
    engine: Engine,
    make: Callable[[Engine], R],
    *,
    save: bool,
    files: Callable[[Engine, R], Files] = as_files,
) -> R:
    """The redacted report. If it is saved, `saved` holds the paths."""
    if not save:
        return redacted(make(engine))
    tombstones = engine.store.tombstones
    while True:
        state = tombstones.state()
        report = redacted(make(engine))
        contents = files(engine, report)
        with engine.store.exclusively():
            # A purge that ran meanwhile has emptied the folder, and this report may quote its text.
            if tombstones.state() == state:
                return _write(engine, report, contents)


def _write(engine: Engine, report: R, contents: Files) -> R:
    folder = engine.home / REPORTS
    stem = f"{report.NAME}-{engine.now():%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    paths = {suffix: folder / f"{stem}{suffix}" for suffix in (*contents, ".json")}
    report = replace(report, saved=tuple(map(str, paths.values())))
    data = msgspec.json.format(msgspec.json.encode(report)).decode()
    try:
        for suffix, text in (contents | {".json": f"{data}\n"}).items():
            write_file(paths[suffix], text.encode(errors="replace"), private=True)
    except BadInput as error:
        for path in paths.values() if folder.is_dir() else ():
            path.unlink(missing_ok=True)
        raise StoreUnavailable(f"The report could not be saved. {error}") from None
    return report
