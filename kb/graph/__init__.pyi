from .relations import local_name as local_name
from .snapshot import Snapshot as Snapshot
from .terms import SCORES_GRAPH as SCORES_GRAPH, term_of as term_of
