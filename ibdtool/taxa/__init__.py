"""Taxa tables: reads, unification, ranks, batch correction and diversity."""
