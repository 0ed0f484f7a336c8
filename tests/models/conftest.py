import numpy as np
import pytest

from ibdtool.model.file import save_model
from ibdtool.tables.classes import Classes, make_cohort
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.read import read_table
from ibdtool.tables.read_options import ReadOptions
from ibdtool.train.recipe import Recipe
from ibdtool.train.validation import train_model


@pytest.fixture(scope="session")
def peaks(examples):
    return read_table(examples / "cohort.csv")


@pytest.fixture(scope="session")
def taxa(examples):
    companions = {"metadata": "asv_samples.tsv", "taxonomy": "asv_taxonomy.tsv", "sequences": "asv.fasta"}
    return read_table(examples / "asv.tsv", ReadOptions(**{key: examples / name for key, name in companions.items()}))


@pytest.fixture(scope="session")
def active(taxa):
    return make_cohort(taxa, Classes("state", ("active",), ("healthy",)))


@pytest.fixture(scope="session")
def peak_model(peaks, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "rf.joblib"
    save_model(train_model(make_cohort(peaks, Classes("status", ("IBD",)))), path)
    return path


@pytest.fixture(scope="session")
def taxa_model(active, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "taxa.joblib"
    save_model(train_model(active, Recipe()), path)
    return path


@pytest.fixture(scope="session")
def noise():
    """A cohort whose labels mean nothing. Each subject has `copies` nearly identical samples."""

    def noise(subjects=120, features=400, studies=3, copies=1, seed=0):
        rng = np.random.default_rng(seed)
        subject = np.repeat(np.arange(subjects), copies)
        level = rng.lognormal(3, 1.5, (subjects, features)) * (rng.random((subjects, features)) < 0.5)
        annotations = {
            "status": tuple(rng.permutation(np.resize(["ill", "well"], subjects))[subject].tolist()),
            "study": tuple(f"study{number % studies}" for number in subject),
            "subject": tuple(f"person{number}" for number in subject),
        }
        samples, names = tuple(f"s{row:04}" for row in range(len(subject))), tuple(f"ASV{n}" for n in range(features))
        table = ProfileTable(samples, names, rng.poisson(level[subject]).astype(float), "taxa", "counts", annotations)
        return make_cohort(table, Classes("status", ("ill",)))

    return noise
