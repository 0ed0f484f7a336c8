"""Makes the synthetic multi-study 16S example: python examples/data/make_taxa.py. No real person is behind any row.

The genus names are real; the sequences, counts, patients and effects are all made up.
"""

import csv
from pathlib import Path

import numpy as np

FAMILIES = {
    "Firmicutes;Clostridia;Clostridiales;Lachnospiraceae": "Roseburia Anaerostipes Agathobacter Blautia Dorea",
    "Firmicutes;Clostridia;Clostridiales;Ruminococcaceae": "Faecalibacterium Ruminococcus Gemmiger Oscillibacter",
    "Firmicutes;Negativicutes;Veillonellales;Veillonellaceae": "Veillonella Dialister",
    "Firmicutes;Bacilli;Lactobacillales;Streptococcaceae": "Streptococcus",
    "Bacteroidetes;Bacteroidia;Bacteroidales;Bacteroidaceae": "Bacteroides Phocaeicola",
    "Bacteroidetes;Bacteroidia;Bacteroidales;Rikenellaceae": "Alistipes",
    "Bacteroidetes;Bacteroidia;Bacteroidales;Prevotellaceae": "Prevotella",
    "Actinobacteria;Actinomycetia;Bifidobacteriales;Bifidobacteriaceae": "Bifidobacterium",
    "Actinobacteria;Coriobacteriia;Coriobacteriales;Coriobacteriaceae": "Collinsella",
    "Proteobacteria;Gammaproteobacteria;Enterobacterales;Enterobacteriaceae": "Escherichia Klebsiella",
    "Proteobacteria;Gammaproteobacteria;Pasteurellales;Pasteurellaceae": "Haemophilus",
    "Fusobacteria;Fusobacteriia;Fusobacteriales;Fusobacteriaceae": "Fusobacterium",
    "Verrucomicrobia;Verrucomicrobiae;Verrucomicrobiales;Akkermansiaceae": "Akkermansia",
}
# Natural-log fold changes, each planted in the first ASV of its genus.
IN_ACTIVE_DISEASE = {
    "Faecalibacterium": -2.0, "Roseburia": -1.9, "Anaerostipes": -1.8, "Agathobacter": -2.1, "Gemmiger": -1.7,
    "Veillonella": 1.9, "Escherichia": 2.0, "Haemophilus": 1.7,
}  # fmt: skip
IN_RESPONDERS = {
    "Bifidobacterium": 1.2,
    "Akkermansia": 1.1,
    "Alistipes": 0.9,
    "Klebsiella": -1.2,
    "Fusobacterium": -1.0,
}
STUDIES = {"North": (24, 40, 18_000), "East": (20, 32, 9_000), "South": (22, 36, 30_000), "West": (16, 28, 12_000)}
ASVS = 200


def make_sample_sheet(rng: np.random.Generator) -> list[dict[str, object]]:
    """Healthy children give one sample. Patients give one while active, and responders another in remission."""
    rows: list[dict[str, object]] = []
    for study, (healthy, patients, _) in STUDIES.items():
        for number in range(healthy + patients):
            age, anti_tnf = round(rng.uniform(6, 17.9), 1), rng.random() < 0.45
            person = {"study": study, "subject": f"{study}-{number + 1:02}", "age": age, "sex": rng.choice(["f", "m"])}
            if number < healthy:
                level = round(rng.lognormal(3.2, 0.6))
                rows.append(person | {"state": "healthy", "disease": "healthy", "calprotectin": level})
                continue
            disease, score = rng.choice(["CD", "UC"], p=[0.6, 0.4]), rng.uniform(0, 1)
            index, lowest, width, step = ("pcdai", 12.5, 45, 2.5) if disease == "CD" else ("pucai", 15, 60, 5)
            responds = rng.logistic() < 0.7 + 1.1 * anti_tnf - 1.6 * score + 0.15 * (age - 12)
            person |= {
                "disease": disease,
                "anti_tnf": "yes" if anti_tnf else "no",
                "steroids": rng.choice(["yes", "no"]),
            }
            active = {"state": "active", "response": "responder" if responds else "non-responder"}
            active[index] = f"{round((lowest + width * score) / step) * step:g}"
            active["calprotectin"] = round(rng.lognormal(5.9 + 1.5 * score, 0.7)) if rng.random() > 0.08 else ""
            rows.append(person | active)
            if responds:
                calm = {"state": "remission", index: rng.choice([0, 5]), "calprotectin": round(rng.lognormal(4.8, 0.8))}
                rows.append(person | calm)
    return [{"sample": f"T{number:03}"} | row | {"origin": "synthetic"} for number, row in enumerate(rows, 1)]


def draw_counts(
    sheet: list[dict[str, object]], disease: np.ndarray, response: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    planted = (disease != 0) | (response != 0)
    abundance = np.where(planted, rng.normal(1.6, 0.4, ASVS), rng.normal(0, 1.5, ASVS))
    prevalence = np.where(planted, 0.97, rng.beta(1.1, 1.1, ASVS))
    batch = {study: rng.normal(0, 0.7, ASVS) for study in STUDIES}
    own = {row["subject"]: (rng.normal(0, 1.1, ASVS), rng.random(ASVS)) for row in sheet}
    counts = []
    for row in sheet:
        tilt, luck = own[row["subject"]]
        activity = {"healthy": 0, "remission": 0.12, "active": rng.normal(1, 0.45)}[str(row["state"])]
        level = abundance + batch[str(row["study"])] + tilt + rng.normal(0, 0.9, ASVS) + activity * disease
        level += response * (row.get("response") == "responder")
        weights = np.exp(level) * (luck < prevalence * np.where(planted, 1, 1 - 0.15 * activity))
        depth = round(STUDIES[str(row["study"])][2] * rng.lognormal(0, 0.4))
        counts.append(rng.multinomial(depth, weights / weights.sum()))
    return np.array(counts)


def mutate(sequence: np.ndarray, changes: int, rng: np.random.Generator) -> np.ndarray:
    mutant = sequence.copy()
    places = rng.choice(len(sequence), changes, replace=False)
    mutant[places] = (mutant[places] + rng.integers(1, 4, changes)) % 4
    return mutant


def write_rows(path: Path, header: list[str], rows: list[list[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([header, *rows])


def main(folder: Path) -> None:
    rng = np.random.default_rng(2)
    ranks = {
        genus: ["Bacteria", *family.split(";"), genus] for family in FAMILIES for genus in FAMILIES[family].split()
    }
    genera = rng.permutation([*ranks, *rng.choice(list(ranks), ASVS - len(ranks))]).tolist()
    names = [f"ASV{number:03}" for number in range(1, ASVS + 1)]
    disease, response = np.zeros((2, ASVS))
    for effects, planted in ((disease, IN_ACTIVE_DISEASE), (response, IN_RESPONDERS)):
        effects[[genera.index(genus) for genus in planted]] = list(planted.values())
    sheet = make_sample_sheet(rng)
    counts = draw_counts(sheet, disease, response, rng)

    write_rows(folder / "asv.tsv", ["sample", *names], [[row["sample"], *counts[n]] for n, row in enumerate(sheet)])
    header = ["sample", "study", "subject", "state", "disease", "response", "age", "sex", "calprotectin", "pcdai"]
    header += ["pucai", "anti_tnf", "steroids", "origin"]
    write_rows(folder / "asv_samples.tsv", header, [[row.get(name, "") for name in header] for row in sheet])
    lineages = ["; ".join(f"{r}__{name}" for r, name in zip("kpcofg", ranks[genus], strict=True)) for genus in genera]
    write_rows(folder / "asv_taxonomy.tsv", ["Feature ID", "Taxon"], [*map(list, zip(names, lineages, strict=True))])
    truth = [[names[n], genera[n], disease[n], response[n]] for n in np.flatnonzero(disease + response)]
    write_rows(folder / "asv_planted.tsv", ["feature", "genus", "lfc_active", "lfc_responder"], truth)
    ancestor = rng.integers(0, 4, 213)
    founders = {genus: mutate(ancestor, 30, rng) for genus in ranks}
    bases = ["".join("ACGT"[base] for base in mutate(founders[genus], 4, rng)) for genus in genera]
    (folder / "asv.fasta").write_text("".join(f">{name}\n{dna}\n" for name, dna in zip(names, bases, strict=True)))


if __name__ == "__main__":
    main(Path(__file__).parent)
