"""What each surface form can mean, by the graph's names and by the marks in loaded sentences."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from kb.graph.matching import Rank
from kb.link.spotting import Spotter, match_keys
from kb.parallel import spread
from kb.revision import Revision
from kb.store.array_files import load_arrays, matrix_arrays, matrix_from, save_arrays
from kb.store.manifest import Kind, Scope
from kb.store.sources import scan
from kb.text.corpus import nodes_of_names
from kb.text.tokens import MENTION, STOP_WORDS, WORD

QUALIFIER = r"\s+\([^()]*\)$"

_VERSION = 3
_SECOND_NAME = 0.3  # the weight of an alias or a shortened name, against 1 for a label
_CLASS_DEPTH = 8
_WELL_KNOWN = 20  # edges
_MAX_FORM_LENGTH = 120
_MAX_CANDIDATES = 100
_BATCH_SENTENCES = 20_000
_TEXTS_FOR_CASE = 50_000


class Lexicon:
    """`candidates` has (form, node, prior, share, named), likeliest first within each form.

    `share` is the part of the form's occurrences in loaded sentences that are marked as the node.
    `named` says that the graph alone is reason enough to link it.
    `links` joins nodes that have an edge or a sentence in common.
    """

    def __init__(self, revision: Revision, ignore_case: bool) -> None:
        folder = revision.cache.folder(
            Scope.CORPUS,
            "link-lexicon",
            [_VERSION, ignore_case],
            lambda folder: _build(revision, ignore_case, folder),
        )
        self.forms, self.candidates, self.cases = (
            scan(folder / f"{name}.parquet").collect() for name in ("forms", "candidates", "cases")
        )
        arrays = load_arrays(folder)
        self.links, self.people = matrix_from("links", arrays), set(arrays["people"].tolist())
        self.everyday = set(self.cases.filter(pl.col("lead") > 0)["word"])
        self.spotter = Spotter(self.forms["key"].to_list(), ignore_case)

    def is_ordinary(self, cases: pl.DataFrame) -> np.ndarray:
        """For each form, whether it is more likely everyday words than a name, as "Heat" is."""
        total = pl.concat([self.cases, cases]).group_by("word").agg(pl.col("lead").sum())
        common = total.filter(pl.col("lead") > 0)["word"].implode()
        lower = pl.col("spelling").str.to_lowercase()
        words = lower.str.extract_all(WORD).list.set_difference(STOP_WORDS)
        is_common = (words.list.len() == 1) & words.list.first().is_in(common)
        ordinary = (words.list.len() == 0) | is_common & (lower != pl.col("spelling"))
        return self.forms.select(ordinary).to_series().to_numpy()


def count_cases(texts: pl.Series) -> pl.DataFrame:
    """For each word, its `lead`: how much more often it is in lower case than not."""
    sample = texts.gather_every(len(texts) // _TEXTS_FOR_CASE + 1)
    words = sample.str.extract_all(WORD).explode(empty_as_null=False).rename("word")
    lower, count = pl.col("word").str.to_lowercase(), pl.col("count").cast(pl.Int64)
    lead = pl.when(pl.col("word") == lower).then(count).otherwise(-count)
    return words.value_counts().select(word=lower, lead=lead).group_by("word").sum()


def _build(revision: Revision, ignore_case: bool, folder: Path) -> None:
    marks, together = _read_marks(revision)
    rows = pl.concat([_graph_names(revision), marks], how="diagonal")
    rows = rows.with_columns(
        pl.col("name", "marked").fill_null(0), pl.col("named").fill_null(False)
    )
    spelling = pl.col("spelling")
    rows = rows.filter(
        spelling.str.len_chars().is_between(2, _MAX_FORM_LENGTH),
        spelling.str.contains(r"\p{L}") & ~spelling.str.contains(r"[\[\]|\p{Cc}]"),
        # An acronym such as "US" or "WHO" is no stop word, so long as case tells them apart.
        ~spelling.str.to_lowercase().is_in(STOP_WORDS)
        | (spelling == spelling.str.to_uppercase()) & (not ignore_case),
    )
    keys = pl.Series("key", match_keys(rows["spelling"].to_list(), ignore_case), pl.Binary)
    rows = rows.with_columns(keys)
    forms = rows.group_by("key").agg(spelling.max()).sort("key").with_row_index("form")
    rows = rows.join(forms.select("key", "form"), on="key")
    by_meaning = rows.group_by("form", "node")
    candidates = by_meaning.agg(pl.col("name", "named").max(), pl.col("marked").sum())
    _ranked(revision, candidates, _occurrences(revision, forms, ignore_case)).write_parquet(
        folder / "candidates.parquet"
    )
    forms.write_parquet(folder / "forms.parquet")
    descriptions = revision.names.description_table.head(_TEXTS_FOR_CASE).collect()["description"]
    step = (
        sum(source.rows for source in revision.manifest.of_kind(Kind.SENTENCES)) // _TEXTS_FOR_CASE
    )
    sample = [_plain(batch.gather_every(step + 1)) for batch in _sentences(revision)]
    count_cases(pl.concat([descriptions, *sample])).write_parquet(folder / "cases.parquet")
    save_arrays(
        folder, matrix_arrays("links", _links(revision, together)) | {"people": _people(revision)}
    )


def _people(revision: Revision) -> np.ndarray:
    """The nodes that are listed as persons, are of that class, or have a person's relation."""
    relations, roles = revision.relations, revision.profile.roles
    own = [
        r
        for r in relations.type_like()
        if r.settings.get("like", r.name) in ("profession", "nationality")
    ]
    found = [revision.persons, *(relations.graph_pairs(relation)[:, 0] for relation in own)]
    classes = revision.snapshot.ids([path[0][0] for path in roles["Person"]])
    for role, rounds in (("subClassOf", _CLASS_DEPTH), ("type", 1)):
        edges = np.hstack(
            [revision.snapshot.edges(iri) for iri in [*revision.profile.predicates(role), ""]]
        )
        for _ in range(rounds):
            classes = np.union1d(classes, edges[0, np.isin(edges[1], classes)])
    return np.unique(np.concatenate([*found, classes]))


def _ranked(revision: Revision, candidates: pl.DataFrame, occurrences: np.ndarray) -> pl.DataFrame:
    fame = np.sqrt(1 + revision.snapshot.degrees(candidates["node"].to_numpy()))
    weight = pl.col("marked") + pl.col("name") * pl.col("fame")
    seen = occurrences[candidates["form"].to_numpy()]
    ranked = candidates.with_columns(fame=fame, seen=seen).select(
        "form",
        "node",
        prior=weight / weight.sum().over("form"),
        # The added 1 keeps a form that was seen once from looking certain.
        share=pl.col("marked") / (pl.max_horizontal("seen", "marked") + 1),
        named="named",
    )
    ranked = ranked.sort("form", -pl.col("prior"), "node")
    return ranked.filter(pl.int_range(pl.len()).over("form") < _MAX_CANDIDATES)


def _graph_names(revision: Revision) -> pl.DataFrame:
    """(spelling, node, name, named): how good a name it is, and whether it needs no context."""
    rank, spelling = pl.col("rank"), pl.col("spelling")
    names = revision.names.table.filter(rank != Rank.ID.value).select(
        "node",
        spelling=pl.col("name").str.replace_all("_", " ").str.strip_chars(),
        name=pl.when(rank.is_in([Rank.ALIAS, Rank.FOREIGN_LABEL]))
        .then(_SECOND_NAME)
        .otherwise(1.0),
    )
    full = names.collect()
    # A blank node has no id that a mark could keep, and a predicate is no entity.
    iris = pl.Series(revision.snapshot.iris(full["node"].to_numpy()), dtype=pl.String)
    full = full.filter(~iris.str.starts_with("_:") & ~iris.is_in(revision.snapshot.predicates))
    full = full.with_columns(
        named=revision.snapshot.degrees(full["node"].to_numpy()) >= _WELL_KNOWN
    )
    bare = spelling.str.replace(QUALIFIER, "")
    cuts = (bare, bare.str.replace(r"^([^,]+), \p{Lu}[^,]*$", "${1}"))
    short = pl.concat(full.with_columns(cut, pl.col("name") * _SECOND_NAME) for cut in cuts)
    # "Friday (band)" has its qualifier because the bare word usually means something else.
    short = short.with_columns(pl.col("named") | spelling.str.contains(" "))
    return pl.concat([full.with_columns(named=True), short])


def _sentences(revision: Revision) -> Iterator[pl.Series]:
    for part in revision.sources.parts(Kind.SENTENCES):
        yield from _batches(part)


def _batches(part: Path) -> list[pl.Series]:
    texts = scan(part).collect()["text"]
    return [texts.slice(at, _BATCH_SENTENCES) for at in range(0, len(texts) or 1, _BATCH_SENTENCES)]


def _plain(sentences: pl.Series) -> pl.Series:
    return sentences.str.replace_all(MENTION, "${2}")


def _read_marks(revision: Revision) -> tuple[pl.DataFrame, np.ndarray]:
    """(spelling, node, marked), and the pairs of nodes that are next to each other in sentences."""
    counts = [pl.DataFrame(schema={"mark": pl.String, "marked": pl.Int64})]
    pairs = [pl.DataFrame(schema={"entity": pl.String, "next": pl.String})]
    mark = pl.col("mark")
    entity = mark.str.splitn("|", 2).struct[0].str.slice(1)
    for batch in _sentences(revision):
        marks = batch.str.extract_all(MENTION).rename("mark").to_frame().with_row_index()
        marks = marks.explode("mark", empty_as_null=False)
        counts.append(marks.group_by("mark").agg(marked=pl.len().cast(pl.Int64)))
        named = marks.select("index", entity=entity)
        follows = named.with_columns(next=pl.col("entity").shift(-1))
        follows = follows.filter(pl.col("index") == pl.col("index").shift(-1))
        pairs.append(follows.drop("index").unique())
    total = pl.concat(counts).group_by("mark").sum()
    total = total.select("marked", entity=entity, spelling=mark.str.extract(MENTION, 2))
    names = total["entity"].unique()
    nodes = pl.Series(nodes_of_names(revision, names), dtype=pl.Int32)
    total = total.select("spelling", "marked", node=total["entity"].replace_strict(names, nodes))
    together = pl.concat(pairs).unique().select(pl.all().replace_strict(names, nodes))
    ends = together.cast(pl.Int32).to_numpy()
    known = total.with_columns(pl.col("node").cast(pl.Int32)).filter(pl.col("node") >= 0)
    return known, ends[(ends >= 0).all(axis=1)]


def _occurrences(revision: Revision, forms: pl.DataFrame, ignore_case: bool) -> np.ndarray:
    """How often each form is in the loaded sentences, marked or not."""
    counts = np.zeros(forms.height, dtype=np.int64)
    if revision.sources.parts(Kind.SENTENCES):
        spotter = Spotter(forms["key"].to_list(), ignore_case)

        def spot(part: Path) -> np.ndarray:
            return np.concatenate([spotter.spot(_plain(b).to_list()).form for b in _batches(part)])

        for found in spread(spot, revision.sources.parts(Kind.SENTENCES), "Counting names"):
            counts += np.bincount(found, minlength=len(counts))
    return counts


def _links(revision: Revision, together: np.ndarray) -> sparse.csr_array:
    snapshot = revision.snapshot
    shape = (snapshot.node_count, snapshot.node_count)
    edges = np.ones(len(snapshot.neighbours), dtype=bool), snapshot.neighbours, snapshot.offsets
    graph = sparse.csr_array(edges, shape=shape, copy=True)
    graph.sum_duplicates()
    text = sparse.csr_array((np.ones(len(together), dtype=bool), tuple(together.T)), shape=shape)
    links = sparse.csr_array(graph + text + text.T)
    links.sort_indices()
    return links
