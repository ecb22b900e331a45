"""Choose the entities to ask about, ask, and load the answers as opinions."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event
from typing import NamedTuple

import polars as pl

from kb import KbError, PathLike
from kb.io import digest, locked, notify, progress
from kb.load import save_source
from kb.store import Kind
from triplescore.api import Pairs, TripleScorer
from triplescore.human_scores import resolve_pairs
from triplescore.judging.answers import Answers
from triplescore.judging.chat import Chat, Refused
from triplescore.judging.questions import PROMPT, Question, Questions
from triplescore.rows import table_of

_PROBLEMS_SHOWN = 3
# This many refusals with no answer among them are about the request, not about some entities.
_MOST_REFUSALS = 5


class Outcome(NamedTuple):
    answered: int
    unreadable: int
    refused: int
    opinions: int
    """All that the store now has from this model on this relation."""


class Judge:
    """Gets a language model's opinions on a scorer's pairs. Only `ask` sends anything.

    Args:
        scorer: Says which pairs there are, and which of them are least certain.
        model: The model's name on its server.
        prompt: A file to use instead of the shipped prompt.
    """

    def __init__(self, scorer: TripleScorer, model: str, *, prompt: PathLike | None = None) -> None:
        self._method, self._model = scorer.method_, model
        self._task = task = self._method.task
        self._questions = Questions(task, Path(prompt or PROMPT))
        self._path = (
            task.revision.root / "answers" / f"{digest(model, task.relation.predicate)}.jsonl"
        )

    def questions(
        self, pairs: Pairs | None = None, *, limit: int | None = None, again: bool = False
    ) -> list[Question]:
        """Those not asked yet, the least certain first. `again` repeats the unreadable ones."""
        task, iris = self._task, self._task.revision.snapshot.iris
        ends = task.stored.entities, task.stored.types
        if pairs is not None:
            ends = resolve_pairs(task, table_of(pairs, ("entity", "type")))
        asked = Answers(self._path, self._questions.key).asked(unreadable_too=not again)
        rows = pl.DataFrame(
            {
                "entity": ends[0],
                "type": ends[1],
                "spread": self._method.rate(*ends)["spread"],
                "is_new": pl.Series(
                    [pair not in asked for pair in zip(*map(iris, ends), strict=True)],
                    dtype=pl.Boolean,
                ),
            }
        )
        doubts = (
            rows.unique(["entity", "type"])
            .sort("entity", "type")
            .group_by("entity")
            .agg("type", pl.col("is_new").any(), doubt=(pl.col("spread") ** 2).sum())
        )
        chosen = doubts.filter("is_new").sort(-pl.col("doubt"), "entity")[:limit]
        return list(self._questions.about(chosen["entity"].to_list(), chosen["type"].to_list()))

    def ask(
        self,
        url: str,
        pairs: Pairs | None = None,
        *,
        limit: int | None = None,
        again: bool = False,
        jobs: int = 4,
    ) -> Outcome:
        """Send `questions`, `jobs` at a time. Whatever came is loaded, even after an error."""
        chat = Chat(url, self._model)
        self._path.parent.mkdir(exist_ok=True)
        with locked(
            self._path.with_suffix(".lock"),
            lambda: notify("Waiting: this model is being asked."),
            Path.touch,
        ):
            answers = Answers(self._path, self._questions.key)
            try:
                counts = _send(chat, self.questions(pairs, limit=limit, again=again), answers, jobs)
            finally:
                if (opinions := answers.opinions()).height:
                    name, relation = (
                        f"{self._model} on {self._task.title}",
                        self._task.relation.predicate,
                    )
                    save_source(self._task.revision.root, name, Kind.OPINIONS, opinions, relation)
        return Outcome(*counts, opinions.height)


def _send(
    chat: Chat, questions: list[Question], answers: Answers, jobs: int
) -> tuple[int, int, int]:
    counts, stop = dict.fromkeys(("answered", "unreadable", "refused"), 0), Event()

    def ask(question: Question) -> tuple[str, str]:
        if stop.is_set():
            return "", ""
        try:
            answer = chat.ask(question)
        except Refused as refusal:
            return "refused", f"{question.entity}: {refusal}"
        except BaseException:
            stop.set()
            raise
        if answers.keep(question, answer):
            return "answered", ""
        return "unreadable", f"{question.entity}: the answer {answer[:120]!r} cannot be read."

    with ThreadPoolExecutor(jobs) as pool, progress("Asking", len(questions)) as advance:
        try:
            for done in as_completed([pool.submit(ask, question) for question in questions]):
                kind, problem = done.result()
                counts[kind] = counts.get(kind, 0) + 1
                if counts["refused"] >= _MOST_REFUSALS and not counts["answered"]:
                    raise KbError(f"The server refuses every request, such as that on {problem}")
                if problem and counts[kind] <= _PROBLEMS_SHOWN:
                    notify(problem)
                advance(1)
        finally:
            stop.set()
    return counts["answered"], counts["unreadable"], counts["refused"]
