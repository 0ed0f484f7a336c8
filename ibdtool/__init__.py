"""Microbiota-based diagnosis and prognosis of inflammatory bowel disease.

__init__.pyi lists the public names. Each is imported on first use, so that the command line starts fast.
"""

from importlib import import_module
from pathlib import Path


def _homes() -> dict[str, str]:
    lines = Path(__file__).with_suffix(".pyi").read_text().splitlines()
    return {words[-1]: words[1] for words in map(str.split, lines) if words[:1] == ["from"]}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return list(_homes())
    if (home := _homes().get(name)) is None:
        raise AttributeError(f"module 'ibdtool' has no attribute {name!r}")
    globals()[name] = getattr(import_module(home), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_homes()})
