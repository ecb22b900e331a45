"""Run a feature query in a process of its own, since the sparse engine cannot be interrupted."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass, replace
from typing import Any

from kb import KbError, KnowledgeBase, QueryError, UnknownNameError
from kb.io import child_process
from kb.query import MAX_MEMORY_BYTES, QueryLibrary, QueryTimeout, describe, extract, try_query

_ERRORS = {kind.__name__: kind for kind in (QueryTimeout, UnknownNameError)}


@dataclass(frozen=True)
class FeatureJob:
    """With no `entities`, the query is tried on a sample of the store."""

    store: str
    folders: list[str]
    name: str
    text: str
    entities: list[str]
    targets: list[str] | None
    limit: int
    timeout: float

    def run(self) -> dict[str, Any]:
        with child_process(__file__, memory=MAX_MEMORY_BYTES, stdin=subprocess.PIPE) as child:
            output = child.communicate(json.dumps(asdict(self)).encode())[0]
        if child.returncode == -signal.SIGALRM:
            raise QueryTimeout
        if child.returncode:
            raise QueryError(
                "The query could not be finished, likely for lack of memory. Narrow it."
            )
        result = json.loads(output)
        if "error" in result:
            error = _ERRORS.get(result["kind"], QueryError)(result["error"])
            vars(error).update(result["details"])
            raise error
        return result

    def compute(self) -> dict[str, Any]:
        revision = KnowledgeBase(self.store).revision
        query = replace(QueryLibrary(self.folders).parse(self.text), name=self.name)
        if not self.entities:
            return asdict(try_query(revision, query))
        entities = revision.names.resolve(self.entities)
        targets = None if self.targets is None else revision.names.resolve(self.targets)
        block = extract(revision, query, entities, targets, timeout=self.timeout)
        sizes = abs(block.matrix).sum(axis=0)
        kept = (-sizes).argsort(kind="stable")[: self.limit]
        return {
            "total": len(block.keys),
            "features": describe(revision, query, [block.keys[column] for column in kept]),
            "rows": block.matrix[:, kept].toarray().tolist(),
        }


def main() -> None:
    job = FeatureJob(**json.load(sys.stdin))
    signal.setitimer(signal.ITIMER_REAL, job.timeout)
    try:
        result = job.compute()
    except KbError as error:
        result = {"error": str(error), "kind": type(error).__name__, "details": vars(error)}
    except MemoryError:
        sys.exit(1)
    signal.setitimer(signal.ITIMER_REAL, 0)
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
