"""How an entity's description, and the qualifier in its name, name each of its types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.special import logit

from kb import once
from kb.store import Arrays, Scope
from kb.text import split_words
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations, Signals
from triplescore.scorers.base import Case, Scorer, Statement, listing
from triplescore.scorers.type_means import TypeMeans
from triplescore.triggers import PAPER_KINDS, lexicon_key
from triplescore.triggers.learned import find_learned, learn_triggers
from triplescore.triggers.mentions import find_mentions, find_types, is_described

# "German-born" and "of German descent" say where someone came from, more than what they are.
_ORIGIN = r"^[- ](born|descent|origin|ancestry|extraction|heritage)\b"
# How surely each kind of trigger word means the type.
_SURENESS = {
    "name": 1.0,
    "synonym": 1.0,
    "hyponym": 0.7,
    "narrower": 0.7,
    "broader": 0.3,
    "related": 0.7,
    "learned": 0.7,
}
_NAMES_IT = pl.col("kind").is_in([*PAPER_KINDS, "learned"])
# A mention this many characters, or a word this many words, into a description counts half.
_HALF_WAY, _HALF_WAY_WORDS = 150, 20
# Descriptions that name this share of a relation's stored pairs tend to name types.
_TELLING_RATE = 0.15
_SUREST = 0.02
_DESCRIPTIONS_AT_ONCE = 30_000


class Naming(Scorer):
    name = "naming"
    position = 1
    scope = Scope.GRAPH
    compares_types = True
    fallbacks = ("usually_named",)

    @property
    def key(self) -> object:
        return lexicon_key()

    @once
    def _of_stored(self) -> Observations:
        return self.result("mentions", lambda: self._mentions(self.task.stored))

    @once
    def _means(self) -> list[TypeMeans]:
        # Only where an entity has several types does naming one show that it matters.
        found, sole = self._of_stored, np.where(self.task.is_sole, np.nan, 0)
        is_named = np.sign(found["mentions"])
        first = np.floor(found[self.name])
        return [
            TypeMeans(self.task, values) for values in (first + sole, is_named + sole, is_named)
        ]

    def observe(self, candidates: Candidates) -> Observations:
        found = self._of_stored if candidates is self.task.stored else self._mentions(candidates)
        first, named, all_named = self._means
        telling = min(all_named.overall / _TELLING_RATE, 1)
        usual = {"usually_first": first.of(candidates), "usually_named": named.of(candidates)}
        usual = {name: logit(values.clip(_SUREST, 1 - _SUREST)) for name, values in usual.items()}
        return found | usual | {"telling": telling * ~np.isnan(found[self.name])}

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        return {
            "naming_order": observed[self.name],
            "in_first_sentence": candidates.behind_best(observed["in_first_sentence"]),
            "mentions": observed["mentions"],
            "label_words": candidates.above_mean(observed["label_words"]),
            "in_qualifier": candidates.above_mean(observed["in_qualifier"]),
            "usually_first": candidates.above_mean(observed["usually_first"]),
            "usually_named": observed["usually_named"],
        }

    def answers(self, observed: Observations) -> np.ndarray:
        return super().answers(observed) | ~np.isnan(observed["in_qualifier"])

    @once
    def _in_stored(self) -> pl.DataFrame:
        return find_mentions(self.task, self.task.stored)

    @once
    def _learned(self) -> Arrays:
        return self.kept(
            "learned", lambda: learn_triggers(self.task, self._in_stored.filter(_NAMES_IT))
        )

    def _find(self, candidates: Candidates) -> pl.DataFrame:
        """The mentions of the candidates, by the lexicon and by learned words."""
        task = self.task
        known = self._in_stored if candidates is task.stored else find_mentions(task, candidates)
        learned = find_learned(task, self._learned, candidates, known.filter(_NAMES_IT))
        # A learned word only stands in where the first sentence has no proper name for the type.
        learned = learned.join(known.filter(_NAMES_IT, "in_first"), on="row", how="anti")
        return pl.concat([known.drop_nulls("row"), learned], how="diagonal_relaxed")

    def _mentions(self, candidates: Candidates) -> Observations:
        task, count = self.task, len(candidates)
        found = self._find(candidates)
        named = found.filter(_NAMES_IT)
        texts = pl.Series(
            task.revision.names.descriptions(named["entity"].to_numpy()), dtype=pl.String
        )
        is_origin = pl.lit(texts).str.slice(pl.col("end"), 12).str.contains(_ORIGIN)
        # An origin counts as named after all else in its description.
        first = named.select("row", place=pl.col("start") + is_origin * texts.str.len_chars())
        place = np.full(count, np.inf)
        np.minimum.at(place, first["row"].to_numpy(), first["place"].to_numpy())
        rows, others = candidates.rivals()
        earlier = np.bincount(rows, place[others] < place[rows], count)
        sureness = found["kind"].replace_strict(_SURENESS, return_dtype=pl.Float64).to_numpy()
        weights, rows = (
            sureness / (1 + found["start"].to_numpy() / _HALF_WAY),
            found["row"].to_numpy(),
        )
        told = {
            self.name: np.isfinite(place) / (1 + earlier),
            "in_first_sentence": np.bincount(rows, found["in_first"].to_numpy(), count) > 0,
            "mentions": np.log1p(2 * np.bincount(rows, weights, count)),
            "label_words": self._label_words(candidates),
        }
        described = is_described(task, candidates.entities)
        told = {name: np.where(described, values, np.nan) for name, values in told.items()}
        return told | {"in_qualifier": self._in_qualifier(candidates)}

    def _label_words(self, candidates: Candidates) -> np.ndarray:
        """How early and often a description uses the words that set a label apart."""
        names = self.task.revision.names

        def words_of(nodes: np.ndarray, texts: Sequence[str | None], column: str) -> pl.DataFrame:
            return split_words(
                pl.DataFrame({column: nodes, "word": texts}, {column: pl.Int32, "word": pl.String})
            )

        types = np.union1d(self.task.types, candidates.types)
        is_known = pl.col("type").is_in(pl.Series(self.task.types).implode())
        labels = words_of(types, names.labels(types), "type").with_columns(
            rarity=1 / (is_known.sum().over("word") + ~is_known)
        )
        labels = labels.with_columns(pl.col("rarity") / pl.col("rarity").sum().over("type"))
        pairs = pl.DataFrame({"entity": candidates.entities, "type": candidates.types})
        wanted = pairs.cast(pl.Int32).with_row_index().join(labels, on="type")
        entities, found = np.intersect1d(candidates.entities, names.described), np.zeros(len(pairs))
        for some in np.array_split(entities, len(entities) // _DESCRIPTIONS_AT_ONCE + 1):
            used = words_of(some, names.descriptions(some), "entity")
            early = 1 / (1 + pl.int_range(pl.len()).over("entity") / _HALF_WAY_WORDS)
            used = used.with_columns(early=early).join(labels, on="word", how="semi")
            hits = wanted.join(used, on=["entity", "word"])
            hits = hits.select("index", weight=pl.col("rarity") * pl.col("early")).sort(pl.all())
            found += np.bincount(hits["index"], hits["weight"], len(found))
        return np.log1p(3 * found)

    def _in_qualifier(self, candidates: Candidates) -> np.ndarray:
        """Whether the type is what tells the entity from its namesakes, as in "Sam Lee (actor)"."""
        entities = np.unique(candidates.entities)
        labels = pl.Series(self.task.revision.names.labels(entities), dtype=pl.String)
        qualifiers = labels.str.extract(r"\(([^()]+)\)$").fill_null("")
        found = find_types(self.task, qualifiers.to_list(), candidates.types)
        keys = pair_keys(entities[found["text"].to_numpy()], found["type"].to_numpy())
        is_named = np.isin(pair_keys(candidates.entities, candidates.types), keys)
        return np.where(np.isin(candidates.entities, keys >> 32), is_named, np.nan)

    def statements(self, case: Case) -> Iterator[Statement]:
        order, row = case.observed[self.name], case.row
        if case.observed["in_qualifier"][row] == 1:
            qualifier = case.name.rpartition("(")[2].removesuffix(")")
            verb = "says" if qualifier.casefold() == case.label.casefold() else "hints at"
            yield Statement(f'The "{qualifier}" in the name {verb} {case.label}.', True)
        if np.isnan(order[row]):
            return
        size = len(case.types)
        found = self._find(Candidates.of_entity(case.entity, case.types))
        own, rest = found.filter(row=row), found.filter(pl.col("row") != row)
        # "actor" is no sign of Voice Actor in someone who is an Actor too.
        own = own.filter(_NAMES_IT | ~pl.col("start").is_in(rest["start"].implode()))
        ahead = [
            case.labels[at] for at in np.argsort(-order, kind="stable") if order[at] > order[row]
        ][:3]
        if own.is_empty():
            if ahead:
                yield Statement(
                    f"The description speaks of {listing(ahead)}, but not of {case.label}.", False
                )
            return
        first = own.sort(~_NAMES_IT, "start").row(0, named=True)
        text = self.task.revision.names.descriptions([case.entity])[0] or ""
        says = f'says "{text[first["start"] : first["end"]]}"'
        if first["kind"] == "learned":
            counts = f"{first['agreeing']:,} of {first['cases']:,} that open so have {case.label}"
            yield Statement(f"The description {says} before any type ({counts}).", True)
        elif not order[row]:
            yield Statement(f"The description {says}, which hints at {case.label}.", True)
        elif not ahead:
            is_first = size > 1 and not (rest["start"] < first["start"]).any()
            yield Statement(f"The description {says}{' first' * is_first}.", True)
        elif first["in_first"]:
            text = f"The description's first sentence {says}, after {listing(ahead)}."
            yield Statement(text, len(ahead) < 3)
        else:
            yield Statement(f"The description {says} only later, after {listing(ahead)}.", False)
