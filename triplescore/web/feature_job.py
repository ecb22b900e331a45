"""Run a feature query in a process of its own, since the sparse engine cannot be interrupted."""

from __future__ import annotations

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from kb.base import KnowledgeBase
from kb.errors import KbError, QueryError, UnknownNameError
from kb.query import QueryLibrary, describe, extract
from kb.query.authoring import try_query
from kb.query.limits import MAX_MEMORY_BYTES
from kb.query.runner import QueryTimeout

_ERRORS = {kind.__name__: kind for kind in (QueryTimeout, UnknownNameError)}
# Room for the imports, which are not the query's fault.
_SECONDS_TO_START = 30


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
        command = [sys.executable, "-P", "-m", __name__]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as child:
            try:
                orders = json.dumps(asdict(self)).encode()
                output = child.communicate(orders, self.timeout + _SECONDS_TO_START)[0]
            except subprocess.TimeoutExpired:
                raise QueryTimeout from None
            finally:
                # The whole group, as the job may have started Oxigraph.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
        if child.returncode == -signal.SIGALRM:
            raise QueryTimeout
        if child.returncode:
            raise QueryError(
                "The query could not be finished, likely for lack of memory. Narrow it."
            )
        result = json.loads(output)
        if "error" in result:
            raise _ERRORS.get(result["kind"], QueryError)(result["error"])
        return result

    def compute(self) -> dict[str, Any]:
        state = KnowledgeBase(self.store).state
        query = replace(QueryLibrary(self.folders).parse(self.text), name=self.name)
        if not self.entities:
            return asdict(try_query(state, query))
        entities = state.names.resolve(self.entities)
        targets = None if self.targets is None else state.names.resolve(self.targets)
        block = extract(state, query, entities, targets, timeout=self.timeout)
        sizes = abs(block.matrix).sum(axis=0)
        kept = (-sizes).argsort(kind="stable")[: self.limit]
        return {
            "total": len(block.keys),
            "features": describe(state, query, [block.keys[column] for column in kept]),
            "rows": block.matrix[:, kept].toarray().tolist(),
        }


def main() -> None:
    job = FeatureJob(**json.load(sys.stdin))
    with suppress(ValueError, OSError):  # a lower limit is already set, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.setitimer(signal.ITIMER_REAL, job.timeout)
    try:
        result = job.compute()
    except KbError as error:
        result = {"error": str(error), "kind": type(error).__name__}
    except MemoryError:
        sys.exit(1)
    signal.setitimer(signal.ITIMER_REAL, 0)
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
