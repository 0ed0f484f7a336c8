"""MetaPhlAn lists each clade beside the clades within it, so that the table's sum counts every read many times."""

import re
from dataclasses import replace

import numpy as np

from ibdtool.tables.account import Account
from ibdtool.tables.features import RANKS, lineage_ranks, split_lineage
from ibdtool.tables.profile import ProfileTable

_DOMAIN = re.compile(r"[kd]__\w+|Bacteria|Archaea")


def one_rank(table: ProfileTable, account: Account) -> ProfileTable:
    """Where ranks are stacked, keep the deepest down to species, and the unclassified rest. Else change nothing."""
    domains = [column for column, name in enumerate(table.features) if _DOMAIN.fullmatch(name)]
    if not domains:
        return table
    clades = [tuple(split_lineage(name)) for name in table.features]
    parents = {clade[:end] for clade in clades for end in range(1, len(clade))}
    roots = [column for column in domains if clades[column] in parents]
    tops = {clades[column] for column in roots}
    leaves = np.array([clade[:1] in tops and clade not in parents for clade in clades])
    # In other tables a bare domain holds the reads that got no further, which is less than all that is within it.
    if not roots or (table.values[:, roots].sum(axis=1) < 0.98 * (table.values @ leaves)).any():
        return table
    depths = [len(lineage_ranks(name)) for name in table.features]
    depth = min(max(depths), len(RANKS))
    rests = [clade not in parents and (len(clade) == 1 or "unclassified" in clade[-1]) for clade in clades]
    kept = np.array([own == depth or (own < depth and rest) for own, rest in zip(depths, rests, strict=True)])
    account.announce("Kept", f"one of the stacked ranks, {RANKS[depth - 1]}: {kept.sum():,} of {len(kept):,} clades")
    in_per_cent = np.isclose(table.values @ kept, 100, atol=0.5).all()
    return replace(table.take_features(kept), unit="relative" if in_per_cent else table.unit)
