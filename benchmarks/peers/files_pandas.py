"""File jobs as a careful pandas script does them: files_pandas.py JOB ARGUMENT…"""

import subprocess
import sys
import time

import pandas as pd


def load(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    if path.endswith(".biom"):
        import biom

        return biom.load_table(path).to_dataframe(dense=True).T
    return pd.read_csv(path, sep="," if path.endswith(".csv") else "\t", dtype={"sample": str})


def read(path):
    start = time.perf_counter()
    load(path)
    print(f"seconds={time.perf_counter() - start}", file=sys.stderr)


def inspect(path):
    table = load(path)
    print(table.shape, table.select_dtypes("number").to_numpy().sum(axis=1).mean())


def convert(source, target):
    table = load(source)
    table.to_parquet(target) if target.endswith(".parquet") else table.to_csv(target, sep="\t", index=False)


def widen(source, target):
    import numpy as np

    peaks = load(source)
    wide = np.log2(peaks.groupby(["sample", "channel", "length"])["rfu"].max()).unstack([1, 2], fill_value=0)
    wide.columns = [f"{channel}:{length}" for channel, length in wide.columns]
    peaks.drop(columns=["channel", "length", "rfu"]).groupby("sample").first().join(wide).to_parquet(target)


def merge(target, *sources):
    """By name, or by vsearch's clusters where the last source is a FASTA file."""
    tables = [load(path).set_index("sample") for path in sources if not path.endswith(".fasta")]
    notes = pd.concat([table.select_dtypes(exclude="number") for table in tables])
    counts = [table.select_dtypes("number") for table in tables]
    if sources[-1].endswith(".fasta"):
        options = ["--id", "1", "--query_cov", "0.9", "--strand", "both", "--qmask", "none", "--uc", "c.uc", "--quiet"]
        subprocess.run(["vsearch", "--cluster_fast", sources[-1], *options], check=True)
        records = pd.read_csv("c.uc", sep="\t", header=None)
        centroid = records[records[0] == "H"].set_index(8)[9].to_dict()
        counts = [table.rename(columns=centroid).T.groupby(level=0).sum().T for table in counts]
    notes.join(pd.concat(counts).fillna(0)).to_parquet(target)


{job.__name__: job for job in (read, inspect, convert, widen, merge)}[sys.argv[1]](*sys.argv[2:])
