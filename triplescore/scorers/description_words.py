"""The words of a description that go with a type, as the store's other descriptions show."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from scipy import sparse

from kb.text import split_words
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers.base import Case, Statement
from triplescore.scorers.pointers import TraitScorer
from triplescore.scorers.type_means import TypeMeans
from triplescore.triggers.mentions import first_sentence_ends

# A word this many words into the first sentence counts half.
_HALF_WAY = 6
# Among a description's many words, some go with a type a few times by chance.
_LEAST_AGREEING = 10
_PENALTY, _FIRST_SENTENCE_PENALTY = 30.0, 20.0


class DescriptionWords(TraitScorer):
    name = "description_words"
    position = 2
    gist = "Taken together, the description's words suit"
    source = "description"

    def observe(self, candidates: Candidates) -> Observations:
        if self.source not in self.facts.corpora:
            names = self.name, "by_description", "by_first_sentence"
            return {name: np.full(len(candidates), np.nan) for name in names}
        return {
            self.name: self.shares(candidates),
            "by_description": self._beyond_usual("words", self.traits, candidates, _PENALTY),
            "by_first_sentence": self._beyond_usual(
                "first", self._first_sentences, candidates, _FIRST_SENTENCE_PENALTY
            ),
        }

    def _beyond_usual(
        self,
        name: str,
        rows_of: Callable[[np.ndarray], sparse.csr_array],
        candidates: Candidates,
        penalty: float,
    ) -> np.ndarray:
        """Some types are easier to tell than others, so each is set against its other holders."""
        stored = self.task.stored
        known = self.result(
            f"{name}-stored", lambda: {"chance": self.regress(name, rows_of, stored, penalty)}
        )["chance"]
        found = known if candidates is stored else self.regress(name, rows_of, candidates, penalty)
        return found - TypeMeans(self.task, known).of(candidates)

    def _first_sentences(self, entities: np.ndarray) -> sparse.csr_array:
        corpus = self.facts.corpora[self.source]
        texts = pl.Series(self.task.revision.names.descriptions(entities), dtype=pl.String)
        # Brackets hold dates and pronunciations, which would push all else back.
        texts = texts.fill_null("").str.replace_all(r"\([^()]*\)", " ")
        first = texts.str.slice(0, pl.Series(first_sentence_ends(texts.to_list())))
        found = split_words(first.to_frame("word").with_row_index())
        found = found.with_columns(column=corpus.columns_of(found["word"])).filter(
            pl.col("column") >= 0
        )
        found = found.with_columns(early=1 / (1 + pl.int_range(pl.len()).over("index") / _HALF_WAY))
        rows, _, columns, weights = (
            c.to_numpy() for c in found.unique(["index", "column"], keep="first")
        )
        words = sparse.csr_array(
            (weights, (rows, columns)), (len(entities), corpus.counts.shape[1])
        )
        return words[:, self.facts.table.arrays[self.source]]

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        own = {name: observed[name] for name in ("by_description", "by_first_sentence")}
        return own | super().signals(observed, candidates)

    def statements(self, case: Case) -> Iterator[Statement]:
        # Where the description names the type outright, its other words add little for a reader.
        if (
            not np.isnan(case.observed[self.name][case.row])
            and not case.observed["naming"][case.row]
        ):
            for trait, agreeing, others, _ in self.pointers(case.entity, case.types, case.row, 1):
                if agreeing >= max(others / 2, _LEAST_AGREEING):
                    text = (
                        f'The description says "{trait.key}": {agreeing:,} of {others:,} others '
                        f"so described have {case.label}."
                    )
                    yield Statement(text, True)

    def strongest_words(self, entity: int, type: int) -> dict[str, float]:
        return {one.trait.key: one.weight for one in self.pointers(entity, np.array([type]), 0, 5)}
