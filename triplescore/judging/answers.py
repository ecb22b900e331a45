"""Every answer that was paid for, kept in the store from the moment that it comes."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl

from triplescore.judging.questions import Question, scores_in


class Answers:
    """Those of one model on one relation, as lines of JSON."""

    def __init__(self, path: Path, prompt: str) -> None:
        self.path, self._prompt, self._lock = path, prompt, Lock()
        self._kept: list[dict[str, Any]] = []
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError):  # a kill cut it short
                self._kept.append(json.loads(line))

    def asked(self, *, unreadable_too: bool) -> set[tuple[str, str]]:
        """The pairs that need not be asked about with this prompt."""
        own = (one for one in self._kept if one["prompt"] == self._prompt)
        return {
            (one["entity"], type)
            for one in own
            if one["scores"] or unreadable_too
            for type in one["types"]
        }

    def keep(self, question: Question, answer: str) -> bool:
        """Says whether the answer could be read."""
        scores = scores_in(answer, question.labels)
        entry = {"prompt": self._prompt, "entity": question.entity, "types": question.types}
        record = entry | {"scores": scores, "answer": answer}
        with self._lock, self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(record))
            file.flush()
            os.fsync(file.fileno())
            self._kept.append(record)
        return scores is not None

    def opinions(self) -> pl.DataFrame:
        """The latest on each pair, as the rows of a source."""
        latest = {
            (one["entity"], type): score
            for one in self._kept
            for type, score in zip(one["types"], one["scores"] or (), strict=False)
        }
        rows = [(*pair, latest[pair], line) for line, pair in enumerate(sorted(latest), 1)]
        schema = {"entity": pl.String, "type": pl.String, "score": pl.Int8, "line": pl.Int32}
        return pl.DataFrame(rows, schema, orient="row")
