"""Whether a call would survive running the specimen again."""

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.defaults import SEED
from ibdtool.model.calibration import INVALID
from ibdtool.model.copies import Rerun, resequenced
from ibdtool.model.diagnosis import Diagnosis
from ibdtool.model.model import Model
from ibdtool.model.signal import Signal
from ibdtool.parallel import progress, stream
from ibdtool.peaks.layout import with_neighbours
from ibdtool.tables.profile import ProfileTable

COPIES = 100
_SECOND_HOSPITAL = Rerun(shifted=0.1, deletion_rfu=50, noise=0.4)
_TAXON_BIAS = 0.5


def call_stability(model: Model, table: ProfileTable, diagnosis: Diagnosis, *, seed: int = SEED) -> Floats:
    """The share of 100 perturbed copies of each sample that keep its call; NaN for an invalid sample."""
    shares = np.full(len(table), np.nan)
    valid = np.flatnonzero(diagnosis.calls != INVALID).tolist()
    with progress("Perturbing copies", len(valid)) as advance:
        for row in valid:
            # Each sample starts the same stream on its own features, so that the rest of the table changes nothing.
            rng = stream(seed, "stability")
            sample = table.take([row]).take_features(table.values[row] > 0).sorted()
            sample = sample.with_features(with_neighbours(sample.features)) if model.kind == "peaks" else sample
            copies = sample.take([0] * COPIES)
            copies = (
                _SECOND_HOSPITAL.of(copies, rng) if model.kind == "peaks" else resequenced(copies, _TAXON_BIAS, rng)
            )
            output = model.predictor.output(model.predictor.match(Signal.of(copies)))
            shares[row] = np.mean(
                model.calibration.calls(model.calibration.probability(output)) == diagnosis.calls[row]
            )
            advance()
    return shares
