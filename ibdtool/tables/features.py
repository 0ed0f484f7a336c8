"""What a feature's name says: a peak's channel and length, or a taxon's lineage."""

import re
from typing import NamedTuple

_PEAK = re.compile(r"(.*\S)\s*:\s*(\d+)")
_RANK_PREFIX = re.compile(r"^(?:[dkpcofgst]__|sk__|d_\d+__|[dkpcofgst]:)", re.IGNORECASE)
_CONFIDENCE = re.compile(r"\(\d+(?:\.\d+)?\)$")


class Peak(NamedTuple):
    channel: str
    length: int

    @property
    def name(self) -> str:
        return f"{self.channel}:{self.length}"


def parse_peak(name: str) -> Peak | None:
    """Split `Bacteroidetes:412`; None for any other kind of name."""
    match = _PEAK.fullmatch(name)
    return Peak(match[1], int(match[2])) if match else None


def lineage_ranks(name: str) -> tuple[str, ...]:
    """The names in a lineage from the domain down, without prefixes or trailing blanks. A bare name is one rank."""
    parts = (_CONFIDENCE.sub("", _RANK_PREFIX.sub("", part.strip(' "'))) for part in re.split(r"[|;]", name))
    ranks = ["" if part in ("NA", "__") else part for part in parts]
    while ranks and not ranks[-1]:
        ranks.pop()
    return tuple(ranks)


def feature_key(name: str) -> str:
    """What two spellings of one feature have in common. Features of two tables match where their keys are equal."""
    if peak := parse_peak(name):
        return peak.name.casefold()
    return ";".join(lineage_ranks(name)).replace("_", " ").casefold() or name.casefold()


def feature_sort_key(name: str) -> tuple[str, int]:
    """Peaks by channel and length, other features by their key, so that spelling does not change the order."""
    peak = parse_peak(name)
    return (peak.channel.casefold(), peak.length) if peak else (feature_key(name), 0)


def short_name(name: str, lineage: str | None = None) -> str:
    """A label for a figure: a lineage's lowest named rank, with the feature's own name where that differs."""
    ranks = lineage_ranks(lineage or name)
    own = name if len(name) <= 32 else f"{name[:14]}…{name[-14:]}"
    if lineage and lineage != name and ranks:
        return f"{ranks[-1]} ({own})"
    return ranks[-1] if len(ranks) > 1 else own
