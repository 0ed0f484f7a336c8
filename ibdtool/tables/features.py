"""What a feature's name says: a peak's channel and length, or a taxon's lineage."""

import re
from functools import lru_cache
from typing import NamedTuple

UNMAPPED = "unmapped"  # the reads that match none of a model's ASVs
RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species")
HASH = re.compile(r"[0-9a-f]{32}")  # QIIME 2 and `denoise` name an ASV by the MD5 of its sequence

_GENUS, _SPECIES = RANKS.index("genus"), RANKS.index("species")
_PEAK = re.compile(r"([^:;|]*[^:;|\s])\s*:\s*(\d{1,18})")
_PLAIN = re.compile(r"[A-Za-z0-9]{3}[A-Za-z0-9_ -]*")
# SINTAX puts commas between ranks, and R turns every separator in a column name into a dot.
_BETWEEN_RANKS = re.compile(r"[|;]|,\s*(?=[a-z]:)|\.+(?=[pcofgst]__|__)")
_RANK = re.compile(r"(?:([dkpcofgst])(?:__|:)|d_(\d)__|sk__|__)?(.*?)(?:\([\d.]+\))?", re.IGNORECASE | re.DOTALL)
_DEPTHS = {"d": 0, "k": 0, "p": 1, "c": 2, "o": 3, "f": 4, "g": 5, "s": 6, "t": 7}
_NO_NAME = re.compile(r"na|other|unclassified([ _].*)?|.*[ _]unclassified|size=\d+", re.IGNORECASE)
_CACHED_NAMES = 1 << 16


class Peak(NamedTuple):
    channel: str
    length: int

    @property
    def name(self) -> str:
        return f"{self.channel}:{self.length}"


@lru_cache(_CACHED_NAMES)
def parse_peak(name: str) -> Peak | None:
    """Split `Bacteroidetes:412`; None for any other kind of name."""
    match = _PEAK.fullmatch(name) if ":" in name else None
    return Peak(match[1], int(match[2])) if match else None


def split_lineage(name: str) -> list[str]:
    """A lineage's ranks as they are written."""
    return [part.strip() for part in _BETWEEN_RANKS.split(name.strip().rstrip(";"))]


@lru_cache(_CACHED_NAMES)
def _parse_rank(part: str) -> tuple[int, str, bool]:
    """The depth that a prefix states (0 if none), the bare name, and whether it only says that there is no name."""
    match = _RANK.fullmatch(part.strip('"'))
    assert match  # every part of the pattern is optional
    name = match[3].strip(' "')
    return _DEPTHS[match[1].casefold()] if match[1] else int(match[2] or 0), name, bool(_NO_NAME.fullmatch(name))


def lineage_ranks(name: str) -> tuple[str, ...]:
    """The names in a lineage from the domain down, "" for a skipped rank. A bare name is one rank."""
    parts = [_parse_rank(part) for part in split_lineage(name)]
    if len(parts) == 1:
        return (parts[0][1],) if parts[0][1] else ()
    ranks: list[str] = []
    for depth, rank, unnamed in parts[parts[0][1] == "Root" :]:
        ranks += [""] * (depth - len(ranks))
        ranks.append("" if unnamed and ranks else rank)
    while ranks and not ranks[-1]:
        ranks.pop()
    if len(ranks) > _SPECIES and ranks[_GENUS] and ranks[_SPECIES][:1].islower():
        ranks[_SPECIES] = f"{ranks[_GENUS]} {ranks[_SPECIES]}"  # Greengenes gives the epithet alone
    return tuple(ranks)


@lru_cache(_CACHED_NAMES)
def feature_key(name: str) -> str:
    """What two spellings of one feature have in common. Features of two tables match where their keys are equal."""
    if _PLAIN.fullmatch(name):
        return name.replace("_", " ").strip().casefold()
    if peak := parse_peak(name):
        return peak.name.casefold()
    return ";".join(lineage_ranks(name)).replace("_", " ").strip().casefold() or name.casefold()


def feature_sort_key(name: str) -> tuple[str, int]:
    """Peaks by channel and length, other features by their key, so that spelling does not change the order."""
    peak = parse_peak(name)
    return (peak.channel.casefold(), peak.length) if peak else (feature_key(name), 0)


def short_name(name: str, lineage: str | None = None) -> str:
    """A label for a figure: a lineage's lowest named rank, with the feature's own name where that differs."""
    ranks = lineage_ranks(lineage or name)
    own = name[:8] if HASH.fullmatch(name) else name if len(name) <= 32 else f"{name[:14]}…{name[-14:]}"
    if lineage and lineage != name and ranks:
        return f"{ranks[-1]} ({own})"
    return ranks[-1] if len(ranks) > 1 else own
