"""Learns, from training samples alone, how a table becomes a learner's inputs."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ibdtool.arrays import Bools, Floats, Ints
from ibdtool.errors import AnalysisError
from ibdtool.model.covariates import Covariate
from ibdtool.model.predictor import Encoder, Profile
from ibdtool.model.signal import Matched, Signal
from ibdtool.model.taxa_profile import TaxaProfile
from ibdtool.tables.bins import is_numeric, numbers
from ibdtool.tables.classes import levels
from ibdtool.tables.features import UNMAPPED
from ibdtool.train.labelled import Labelled
from ibdtool.train.learners.data import TrainingData
from ibdtool.train.recipe import Recipe
from ibdtool.train.splits import two_class_studies
from ibdtool.train.tolerance import COPY_WEIGHT, learn_peak_profile, perturbed_copies

DEPTH = 10_000
_MOST_CELLS = 20_000_000  # of the dense inputs; past it the rarest features are left out
_FEWEST_KEPT = 1_000
_FEWEST_TO_RANK = 15  # among fewer taxa, as in a table of phyla, one can change severalfold and keep its rank
_FILTER_R, _FILTER_P = 0.1, 0.05


@dataclass(frozen=True, eq=False)
class Prepared:
    encoder: Encoder
    data: TrainingData  # the samples, then their perturbed copies
    matched: Matched
    copies: tuple[Matched, ...]


def _learn_taxa_profile(signal: Signal, by_rank: bool) -> TaxaProfile:
    features = tuple(name for name in signal.seen_features if name != UNMAPPED)
    taxonomy, sequences = (
        {name: known[name] for name in features if name in known} for known in (signal.taxonomy, signal.sequences)
    )
    richness = round(float(np.median(signal.richness)))
    # Below twice the usual richness lie the traces that only deep sequencing finds.
    last_rank = 2 * richness if by_rank and richness >= _FEWEST_TO_RANK else 0
    return TaxaProfile(features, taxonomy, sequences, DEPTH, last_rank)


def learn_covariate(data: Labelled, column: str, recipe: Recipe) -> Covariate:
    sheet = data.signal.sheet
    column = sheet.find_annotation(column) or column
    cut = next((cut for cut in recipe.bins if sheet.find_annotation(cut.column) == column), None)
    values = levels(sheet, column)
    covariate = Covariate(column, cut, (), False, (0.0,), (-np.inf, np.inf))
    if cut is None and is_numeric(sheet, column):
        low, high = np.nanmin(measured := numbers(sheet, column)), np.nanmax(measured)
        reach = 2 * (high - low) or np.inf
        least = low - reach if low < 0 else max(low - reach, 0)  # so that −1 for "missing" is not read as an age
        covariate = replace(covariate, limits=(float(least), float(high + reach)))
    elif cut is None:
        carriers = Counter(
            level for level, _ in set(zip(values.tolist(), data.subjects.tolist(), strict=True)) if level
        )
        kept = tuple(sorted(level for level, subjects in carriers.items() if subjects > 1))
        covariate = replace(covariate, levels=kept, rare_levels=len(kept) < len(carriers), means=(0.0,) * len(kept))
    given = np.isin(values, covariate.levels) if covariate.levels else values != ""
    if not (given.any() and covariate.inputs):
        return replace(covariate, means=())
    means = np.average(covariate.encode(sheet)[given], axis=0, weights=data.weights[given])
    return replace(covariate, means=tuple(means.tolist()))


def point_biserial(matched: Matched, is_case: Bools, width: int) -> Floats:
    """Each feature's Pearson correlation with being a case; 0 for a constant one."""
    seen = matched.known >= 0
    known, values, centred = matched.known[seen], matched.values[seen], is_case - is_case.mean()
    squares = np.bincount(known, values**2, width) - np.bincount(known, values, width) ** 2 / len(is_case)
    products = np.bincount(known, values * centred[matched.signal.rows[seen]], width)
    return np.where(squares > 1e-9, products / np.sqrt(np.maximum(squares, 1e-9) * (centred**2).sum()), 0)


def _pass_filter(matched: Matched, data: Labelled, width: int) -> Ints:
    """Ha's filter: |r| > 0.1 and p < 0.05. Where nothing passes, the strongest feature stays."""
    from scipy.special import stdtrit

    freedom = max(len(data) - 2, 1)
    t = stdtrit(freedom, 1 - _FILTER_P / 2)
    strength = np.abs(point_biserial(matched, data.is_case, width))
    passed = np.flatnonzero(strength > max(_FILTER_R, t / np.sqrt(t**2 + freedom)))
    return passed if len(passed) else np.array([strength.argmax()])


def _select(matched: Matched, data: Labelled, recipe: Recipe, width: int) -> Ints:
    carriers = np.bincount(matched.known[matched.known >= 0], minlength=width)
    selected = _pass_filter(matched, data, width) if recipe.select else np.flatnonzero(carriers)
    most = max(_FEWEST_KEPT, _MOST_CELLS // len(data))
    return np.sort(selected[np.argsort(-carriers[selected], kind="stable")[:most]])


def _adjusted(data: Labelled) -> Signal:
    """The training studies moved toward each other. The class is a covariate, so that its effect is kept."""
    from ibdtool.taxa.batch import correct_batches

    if len(np.unique(data.studies)) < 2:
        return data.signal
    covariates = data.is_case[:, None].astype(np.float64) if two_class_studies(data) else None
    return Signal.of(correct_batches(data.signal.to_table(), data.studies, covariates))


def prepare(data: Labelled, recipe: Recipe) -> Prepared:
    signal = _adjusted(data) if recipe.adjust_batch else data.signal
    profile: Profile
    if signal.sheet.kind == "peaks":
        profile = learn_peak_profile(signal, recipe.tolerance)
    else:
        profile = _learn_taxa_profile(signal, by_rank=recipe.classifier == "transfer")
    matched = profile.match(signal)
    covariates = (learn_covariate(data, column, recipe) for column in recipe.covariates)
    encoder = Encoder(
        profile,
        _select(matched, data, recipe, len(profile.features)),
        tuple(covariate for covariate in covariates if covariate.inputs),
    )
    tolerant = signal.sheet.kind == "peaks" and recipe.tolerance
    origins, copies = perturbed_copies(signal, recipe.seed) if tolerant else (np.empty(0, np.intp), [])
    matched_copies = tuple(map(profile.match, copies))
    x = np.vstack([encoder.inputs(part) for part in (matched, *matched_copies)]) if copies else encoder.inputs(matched)
    if not (x != x[0]).any():
        raise AnalysisError(f"The training samples of {signal.sheet.source} are all alike, so nothing can be learnt.")
    rows = np.concatenate([np.arange(len(data)), origins])
    weights = data.weights[rows]
    weights[len(data) :] *= COPY_WEIGHT * len(data) / max(len(origins), 1)
    subjects = np.unique(data.subjects, return_inverse=True)[1]
    training = TrainingData(x, data.is_case[rows], weights / weights.mean(), subjects[rows], recipe.seed % 2**32)
    return Prepared(encoder, training, matched, matched_copies)
