"""Reading a table with pandas, for the scripts that train and predict."""

import numpy as np
import pandas as pd


def read(path, metadata=None):
    """Features and annotations, by sample."""
    table = (
        pd.read_parquet(path)
        if path.endswith("parquet")
        else pd.read_csv(path, sep="," if path.endswith("csv") else "\t", dtype={"sample": str})
    )
    if "rfu" in table:
        table["peak"] = table["channel"] + ":" + table["length"].astype(str)
        return np.log2(table.pivot(index="sample", columns="peak", values="rfu")).fillna(0), table.groupby(
            "sample"
        ).first()
    table = table.set_index("sample")
    features = table.select_dtypes("number")
    sheet = pd.read_csv(metadata, sep="\t", dtype=str, index_col="sample").loc[table.index] if metadata else table
    if ":" in features.columns[0]:
        return features, sheet
    values = features.to_numpy(np.float32)
    return pd.DataFrame(
        np.log10(values / values.sum(axis=1, keepdims=True) + 1e-4), features.index, features.columns
    ), sheet
