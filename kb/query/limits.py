"""Bounds on queries, far above real use, so that a runaway one is refused instead of obeyed."""

from kb.errors import QueryError

MAX_QUERY_CHARACTERS = 1_000_000
MAX_NESTING = 64
MAX_COMPOSITION_DEPTH = 16
MAX_FEATURES_PER_ROW = 1_000_000
MAX_MEMORY_BYTES = 4 << 30
SECONDS_PER_ROW = 120.0
SECONDS_TO_PARSE = 10.0


def too_many_features(origin: str) -> Exception:
    limit = MAX_FEATURES_PER_ROW
    problem = f"the query gives one entity more than {limit:,} answers. Filter or group them."
    return QueryError.at(origin, None, problem)
