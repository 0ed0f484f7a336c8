"""A trained model: everything that `predict` needs, and no training sample."""

from collections.abc import Mapping
from dataclasses import dataclass

from ibdtool.arrays import Floats, Ints
from ibdtool.model.calibration import Calibration
from ibdtool.model.performance import Performance
from ibdtool.model.predictor import Predictor
from ibdtool.model.quality import Quality
from ibdtool.model.taxa_profile import TaxaProfile
from ibdtool.tables.classes import Classes
from ibdtool.tables.profile import Kind


@dataclass(frozen=True, eq=False)
class ReferenceRange:
    """The controls' commonest features, as log2 RFU or as shares."""

    features: Ints  # positions among the model's features, commonest first
    percentiles: Floats  # the 5th, 50th and 95th × features


@dataclass(frozen=True)
class Provenance:
    classifier: str
    description: str  # the learners and their settings, in words
    classes: Classes
    cases: int
    controls: int
    studies: int
    synthetic: bool
    seed: int
    ibdtool_version: str


@dataclass(frozen=True, eq=False)
class Model:
    provenance: Provenance
    predictor: Predictor
    calibration: Calibration
    quality: Quality
    reference: ReferenceRange
    performance: Performance | None = None  # None for the models that a validation fits along the way
    checksum: str = ""  # of the file that it was read from

    @property
    def kind(self) -> Kind:
        return "taxa" if isinstance(self.predictor.encoder.profile, TaxaProfile) else "peaks"

    @property
    def features(self) -> tuple[str, ...]:
        return self.predictor.encoder.profile.features

    @property
    def sequences(self) -> Mapping[str, str]:
        profile = self.predictor.encoder.profile
        return profile.sequences if isinstance(profile, TaxaProfile) else {}

    @property
    def taxonomy(self) -> Mapping[str, str]:
        profile = self.predictor.encoder.profile
        return profile.taxonomy if isinstance(profile, TaxaProfile) else {}

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(covariate.column for covariate in self.predictor.encoder.covariates)
