"""A query's answer, within the server's limits."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping

import pyoxigraph as ox

from kb.query import FeatureQuery, Options, QueryLibrary, answer_file
from triplescore.web.errors import Refusal
from triplescore.web.served import ServedRevision
from triplescore.web.settings import MAX_ANSWER_BYTES


def library_of(served: ServedRevision) -> QueryLibrary:
    """Read anew each time, so that an edited file shows."""
    return QueryLibrary(served.settings.scoring.get("queries", ()))


def answer(
    served: ServedRevision, query: FeatureQuery, format: str, limit: int, bind: Mapping[str, str]
) -> bytes:
    """At most `limit` rows and one more, which shows that there are more."""
    options = Options(bind, served.settings.timeout, limit + 1)
    with answer_file(served.revision, query, format, options) as file:
        data = file.read(MAX_ANSWER_BYTES + 1)
    if len(data) > MAX_ANSWER_BYTES:
        problem = f"The answer is over {MAX_ANSWER_BYTES >> 20} MB. Add a LIMIT, or use `kb query`."
        raise Refusal(422, "too_many_rows", problem)
    return data


def whole_answer(
    served: ServedRevision, query: FeatureQuery, format: str, bind: Mapping[str, str] | None = None
) -> bytes:
    """The protocol cannot mark an answer as partial, so one that is too long is refused."""
    limit = served.settings.max_rows
    data = answer(served, query, format, limit, bind or {})
    if query.form != "ASK" and _count_rows(data, format) > limit:
        advice = "Add a LIMIT, or start `kb serve` with a higher --max-rows."
        problem = f"The query was stopped at the limit of {limit:,} rows. {advice}"
        raise Refusal(422, "too_many_rows", problem)
    return data


def _count_rows(data: bytes, format: str) -> int:
    if format in ("nt", "tsv"):
        return data.count(b"\n") - (format == "tsv")
    if format == "csv":
        return sum(1 for _ in csv.reader(io.StringIO(data.decode(), newline=""))) - 1
    if format == "xml":
        return data.count(b"<result>")
    rows = ox.parse_query_results(data, ox.QueryResultsFormat.JSON)
    assert isinstance(rows, ox.QuerySolutions)
    return sum(1 for _ in rows)
