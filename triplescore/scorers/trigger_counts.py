"""How often an entity's associated text uses the trigger words of each type."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers import words
from triplescore.scorers.base import Case, Scorer, Statement
from triplescore.triggers import lexicon_key, triggers_of


class TriggerCounts(Scorer):
    name = "trigger_counts"
    position = 3

    @property
    def key(self) -> object:
        return lexicon_key()

    def observe(self, candidates: Candidates) -> Observations:
        corpus, rows = self.corpus, self.corpus.rows(candidates.entities)
        counts = np.full(len(candidates), np.nan)
        by_type = candidates.by_type() if (rows >= 0).any() else []
        labels = self.task.revision.names.labels([type for type, _ in by_type])
        phrases = [[trigger.phrase for trigger in triggers_of(label)] for label in labels]
        for (_, own), columns in zip(
            by_type, words.columns_of(corpus, phrases, whole=True), strict=True
        ):
            own = own[rows[own] >= 0]
            for block, text in words.blocks(corpus, rows[own]):
                counts[own[block]] = text[:, columns].sum(axis=1)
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
