from .base import KnowledgeBase as KnowledgeBase, PathLike as PathLike
from .components import components_of as components_of
from .errors import (
    InputError as InputError,
    KbError as KbError,
    KbWarning as KbWarning,
    QueryError as QueryError,
    StoreError as StoreError,
    UnknownNameError as UnknownNameError,
)
from .features import PathFeatures as PathFeatures, SemanticFeatures as SemanticFeatures
from .learn.probit.estimators import (
    OrdinalProbit as OrdinalProbit,
    ProbitClassifier as ProbitClassifier,
    ProbitRegressor as ProbitRegressor,
)
from .link.linker import EntityLinker as EntityLinker
from .link.matcher import NameMatcher as NameMatcher
from .link.text_features import TextFeatures as TextFeatures
from .parallel import (
    cores as cores,
    on_cluster as on_cluster,
    once as once,
    one_blas_thread as one_blas_thread,
    spread as spread,
)
from .profile import Relation as Relation
from .reliance import reliance_of as reliance_of
from .resources import ONTOLOGIES as ONTOLOGIES, QUERIES as QUERIES
from .revision import Revision as Revision
