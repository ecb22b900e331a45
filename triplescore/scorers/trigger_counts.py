"""How often an entity's associated text uses the trigger words of each type."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers import words
from triplescore.scorers.base import Case, Scorer, Statement
from triplescore.triggers import lexicon_key, triggers_of

_PAIRS_AT_ONCE = 50_000


class TriggerCounts(Scorer):
    name = "trigger_counts"
    position = 3

    @property
    def key(self) -> object:
        return lexicon_key()

    def observe(self, candidates: Candidates) -> Observations:
        corpus, rows = self.corpus, self.corpus.rows(candidates.entities)
        counts, known = np.full(len(candidates), np.nan), np.flatnonzero(rows >= 0)
        types, of_type = np.unique(candidates.types[known], return_inverse=True)
        labels = self.task.revision.names.labels(types)
        phrases = [[trigger.phrase for trigger in triggers_of(label)] for label in labels]
        by_type = words.columns_of(corpus, phrases, whole=True)
        sizes = np.array(list(map(len, by_type)), dtype=int)
        columns, places = np.unique(np.concatenate([sizes[:0], *by_type]), return_inverse=True)
        cells = np.ones(len(places)), places, np.append(0, np.cumsum(sizes))
        triggers = sparse.csr_array(cells, (len(types), len(columns)))
        texts, of_text = np.unique(rows[known], return_inverse=True)
        if len(texts):
            used = sparse.vstack(
                [text[:, columns] for _, text in words.blocks(corpus, texts)], "csr"
            )
            for start in range(0, len(known), _PAIRS_AT_ONCE):
                some = slice(start, start + _PAIRS_AT_ONCE)
                counts[known[some]] = (used[of_text[some]] * triggers[of_type[some]]).sum(axis=1)
        return {self.name: counts}

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        return {self.name: candidates.above_mean(np.log1p(observed[self.name]))}

    def statements(self, case: Case) -> Iterator[Statement]:
        counts = case.observed[self.name]
        own, most = counts[case.row], int(np.nan_to_num(counts).argmax())
        if own >= max(counts[most] / 2, 3):
            yield Statement(
                f"Texts about {case.name} use words for {case.label} {own:,.0f} times.", True
            )
        elif counts[most] >= max(3 * own, 3):
            seldom = {0: "never", 1: "once"}.get(own, f"{own:,.0f} times")
            text = (
                f"Texts about {case.name} use words for {case.labels[most]} {counts[most]:,.0f} "
                f"times, and for {case.label} {seldom}."
            )
            yield Statement(text, False, most)
