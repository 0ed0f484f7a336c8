"""What a table holds, in words."""

from ibdtool.tables.profile import ProfileTable


def table_facts(table: ProfileTable) -> list[tuple[str, str]]:
    """Named facts about a table, for people."""
    facts = [("Kind", table.kind), ("Unit", table.unit), ("Samples", f"{len(table):,}")]
    facts.append(("Features", f"{len(table.features):,}"))
    facts.append(("Annotations", ", ".join(table.annotations) or "none"))
    return facts
