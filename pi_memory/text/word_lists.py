"""Reads the patterns and word lists in policies/, each when it is first needed."""

import re
import tomllib
from functools import cache
from typing import Any

from pi_memory.shipped import shipped


@cache
def listed(file: str) -> dict[str, Any]:
    return tomllib.loads((shipped("policies") / f"{file}.toml").read_text(encoding="utf-8"))


@cache
def word_set(file: str, table: str, *names: str) -> frozenset[str]:
    return frozenset(word for name in names for word in listed(file)[table][name].split())


@cache
def pattern(file: str, table: str, name: str, flags: int = re.IGNORECASE) -> re.Pattern[str]:
    tables = listed(file)
    whole = re.sub(r"\{([a-z_]+)\}", lambda part: tables["parts"][part[1]], tables[table][name])
    return re.compile(re.sub(r"\n\s*", "", whole), flags)
