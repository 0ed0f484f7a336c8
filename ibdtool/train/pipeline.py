"""From labelled samples to a model. Whatever is learnt here is learnt from those samples alone."""

import logging
from dataclasses import replace

import numpy as np

from ibdtool.errors import AnalysisError, UsageError
from ibdtool.model.calibration import Calibration
from ibdtool.model.model import Model, Provenance
from ibdtool.model.predictor import Predictor
from ibdtool.tables.classes import Cohort, levels
from ibdtool.train.calibrate import calibrate
from ibdtool.train.inputs import Prepared, learn_covariate, prepare
from ibdtool.train.labelled import Labelled
from ibdtool.train.limits import learn_quality, learn_reference, sparing_its_own
from ibdtool.train.plan import Plan, choose_plan, held_out_inputs
from ibdtool.train.recipe import Recipe
from ibdtool.train.registry import TOLERANT, classifier_name
from ibdtool.train.splits import inner_splits
from ibdtool.version import __version__

log = logging.getLogger(__name__)

MOST_TOLERANCE = 3
_CALIBRATION_SPLITS = 5


def check_recipe(data: Labelled, recipe: Recipe) -> Recipe:
    """The recipe with its classifier named, once it is known to suit these samples."""
    sheet = data.signal.sheet
    name = classifier_name(recipe.classifier, sheet.kind)
    if not 0 <= recipe.tolerance <= MOST_TOLERANCE:
        raise UsageError(f"--tolerance {recipe.tolerance} is out of range: give 0 to {MOST_TOLERANCE} nt.")
    if recipe.select not in (None, "point-biserial"):
        raise UsageError(f"--select {recipe.select!r} is unknown: the one filter is point-biserial.")
    if recipe.adjust_batch:
        sheet.require_kind("taxa", "--adjust-batch")
        if len(np.unique(data.studies)) < 2:
            raise AnalysisError(
                f"--adjust-batch needs several studies, and {sheet.source} has one. Name them with --study."
            )
    for column in recipe.covariates:
        if sheet.find_annotation(column) == sheet.find_annotation(data.classes.label):
            raise UsageError(f"{column!r} is the label, so it cannot also be a covariate.")
        if (levels(sheet, column) == "").all():
            raise AnalysisError(f"The covariate {column!r} is empty for every case and control of {sheet.source}.")
        if not learn_covariate(data, column, recipe).inputs:
            log.warning(f"The covariate {column!r} is not used: it is text, and no two subjects share a value of it.")
    covariates = tuple(sorted({sheet.find_annotation(column) or column for column in recipe.covariates}))
    return replace(recipe, classifier=name, covariates=covariates, tolerance=recipe.tolerance or int(name == TOLERANT))


def _predictor(prepared: Prepared, plan: Plan) -> Predictor:
    x, weights = prepared.data.x[: len(prepared.matched.signal)], prepared.data.weights[: len(prepared.matched.signal)]
    return Predictor(prepared.encoder, plan.fit(prepared.data), np.einsum("i,ij->j", weights, x) / weights.sum())


def fit_uncalibrated(data: Labelled, recipe: Recipe) -> Predictor:
    return _predictor(prepare(data, recipe), choose_plan(data, recipe))


def fit_predictor(cohort: Cohort, recipe: Recipe) -> Predictor:
    """The learner alone, without calibration or quality control."""
    data = Labelled.of(cohort)
    return fit_uncalibrated(data, check_recipe(data, recipe))


def _calibration(data: Labelled, recipe: Recipe, plan: Plan) -> Calibration:
    output = np.full(len(data), np.nan)
    for split in inner_splits(data, _CALIBRATION_SPLITS, recipe.seed):
        prepared, x = held_out_inputs(data, recipe, split)
        output[split.test] = plan.fit(prepared.data, draft=True).output(x)
    scored = ~np.isnan(output)
    return calibrate(output[scored], data.is_case[scored], data.studies[scored], data.subjects[scored])


def fit_model(data: Labelled, recipe: Recipe) -> Model:
    """A whole model from a checked recipe. Validation calls this once a split, so what it measures is what ships."""
    plan = choose_plan(data, recipe)
    calibration = _calibration(data, recipe, plan)
    prepared = prepare(data, recipe)
    provenance = Provenance(
        classifier=str(recipe.classifier),
        description=str(plan),
        classes=data.classes,
        cases=int(data.is_case.sum()),
        controls=int((~data.is_case).sum()),
        studies=len(np.unique(data.studies)),
        synthetic=data.signal.sheet.is_synthetic,
        seed=recipe.seed,
        ibdtool_version=__version__,
    )
    profile = prepared.encoder.profile
    measured = profile.match(data.signal) if recipe.adjust_batch else prepared.matched  # new samples come unadjusted
    quality = learn_quality(profile, measured, prepared.copies, recipe.seed)
    model = Model(provenance, _predictor(prepared, plan), calibration, quality, learn_reference(measured, data.is_case))
    return sparing_its_own(model, measured.signal)
