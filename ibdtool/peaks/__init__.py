"""Peak profiles: simulation, perturbation and agreement between replicates."""
