from .authoring import Trial as Trial, new_query as new_query, try_query as try_query
from .conditions import Condition as Condition, condition_of as condition_of
from .exploring import (
    GRAPH_FORMATS as GRAPH_FORMATS,
    TABLE_FORMATS as TABLE_FORMATS,
    Options as Options,
    answer_file as answer_file,
    find_query as find_query,
    gives_triples as gives_triples,
    labelled_table as labelled_table,
)
from .extraction import (
    describe as describe,
    estimate_seconds as estimate_seconds,
    extract as extract,
    extract_by_ids as extract_by_ids,
)
from .feature_matrix import FeatureMatrix as FeatureMatrix
from .ids import feature_ids as feature_ids
from .library import QueryLibrary as QueryLibrary
from .limits import MAX_MEMORY_BYTES as MAX_MEMORY_BYTES
from .oxigraph.runner import QueryTimeout as QueryTimeout
from .path_examples import PathExample as PathExample, find_path_examples as find_path_examples
from .path_types import (
    LONGEST as LONGEST,
    PathType as PathType,
    count_path_types as count_path_types,
    find_paths as find_paths,
)
from .prepare import prepare_query as prepare_query
from .syntax.feature_query import FeatureQuery as FeatureQuery
from .syntax.terms import node_iri as node_iri, node_term as node_term, readable as readable
