"""Join the RDF sources and the tables into one graph: its snapshot, names and stored pairs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from kb.graph import terms
from kb.graph.declarations import predicate_labels
from kb.graph.lookup import write_lookup
from kb.graph.matching import Rank
from kb.graph.naming import Naming, in_language, main_language
from kb.graph.patching import net_changes, patched_parts, without
from kb.graph.relations import edge_predicate, relation_named
from kb.graph.scan import GraphScan
from kb.graph.snapshot import write_snapshot
from kb.graph.table_facts import tie_edges, tie_tables
from kb.graph.things import Things
from kb.profile import RDFS_LABEL, Profile
from kb.store.array_files import save_arrays
from kb.store.cache import Cache
from kb.store.manifest import Kind
from kb.store.sources import Sources


def find_things(sources: Sources, cache: Cache, own_profiles: Sequence[Profile]) -> Things:
    with_edges = sources.table(Kind.EDGES)["relation"].value_counts().sort("relation")
    written = sources.relation_names(Kind.FACTS, Kind.TYPES)
    return Things(patched_parts(sources, cache), own_profiles, written, dict(with_edges.rows()))


def build_graph(
    folder: Path,
    sources: Sources,
    cache: Cache,
    own_profiles: Sequence[Profile],
    language: str | None,
) -> None:
    persons, facts, type_lists, edges = map(
        sources.table, (Kind.PERSONS, Kind.FACTS, Kind.TYPES, Kind.EDGES)
    )
    things = find_things(sources, cache, own_profiles)
    graph, profile = GraphScan(things), things.profile
    written = sorted({*facts["relation"], *type_lists["relation"]})
    by_edges = {
        text: edge_predicate(text, profile, graph.predicate_counts)
        for text in edges["relation"].unique().sort()
    }
    predicates = {*graph.predicate_counts, *by_edges.values()}
    relations = {text: relation_named(text, profile, predicates) for text in written}

    language = language or main_language(graph.literals, profile)
    naming = Naming(graph, profile, language)
    person_nodes = naming.add_persons(persons)
    listed_edges = tie_edges(graph, naming, edges, by_edges) if edges.height else graph.edges[:0]
    pairs = [pl.DataFrame(schema={"predicate": pl.String, "entity": pl.Int32, "type": pl.Int32})]
    for relation in {relation.predicate: relation for relation in relations.values()}.values():
        spelt = [text for text in written if relations[text].predicate == relation.predicate]
        own = pl.col("relation").is_in(spelt)
        pairs.append(
            tie_tables(
                graph, naming, relation, facts.filter(own), type_lists.filter(own), person_nodes
            )
        )

    stored = pl.concat(pairs).unique()
    retracted = net_changes(sources).retracted
    _write(folder, graph, naming, stored, listed_edges, person_nodes, retracted, language)
    labels = in_language(
        predicate_labels(things.survey, profile), profile.predicates("label"), language
    )
    summary = {
        "profiles": things.recognised,
        "same_predicates": profile.same_predicates,
        "inverses": profile.inverses,
        "predicate_labels": dict(labels["node", "text"].reverse().rows()),
        "is_tidied": things.is_changed,
        "with_string_nodes": sorted({*map(profile.usual, things.strings["predicate"].unique())}),
        "left_out": [
            iri for iri in things.survey.counts if profile.usual(iri) not in graph.predicate_counts
        ],
        "language": language,
        "relations": by_edges | {text: relation.predicate for text, relation in relations.items()},
        "with_facts": sorted(set(facts["relation"])),
    }
    (folder / "graph.json").write_text(json.dumps(summary), "utf-8")


def _without_edges(
    edges: np.ndarray, graph: GraphScan, naming: Naming, triples: pl.DataFrame
) -> np.ndarray:
    """A retracted fact goes, too, where a table states it, or a node that leads to its end."""
    iris = triples.filter(terms.is_node(pl.col("object"))).select(terms.node_of(pl.all()))
    numbers = {iri: number for number, iri in enumerate(graph.predicates.strings())}
    steps = [numbers.get(graph.things.profile.usual(iri)) for iri in iris["predicate"]]
    ends = {"s": naming.by_iri(iris["subject"]), "p": steps, "o": naming.by_iri(iris["object"])}
    gone = pl.DataFrame(ends, dict.fromkeys("spo", pl.Int32))
    return (
        pl.DataFrame(edges, gone.schema, orient="row")
        .join(gone, on=gone.columns, how="anti")
        .to_numpy(writable=True, order="c")
    )


def _write(
    folder: Path,
    graph: GraphScan,
    naming: Naming,
    stored: pl.DataFrame,
    listed_edges: np.ndarray,
    persons: np.ndarray,
    retracted: pl.DataFrame,
    language: str,
) -> None:
    """Renumber the nodes by their IRIs, so that the order of loading leaves no trace."""
    facts = stored.drop_nulls()
    numbered = facts.select("entity", pl.Series(graph.predicates.add(facts["predicate"])), "type")
    edges = np.concatenate([graph.edges, numbered.to_numpy()])
    profile = graph.things.profile
    if retracted.height:
        edges = _without_edges(edges, graph, naming, retracted)
    label_predicate = next(iter(profile.predicates("label")), RDFS_LABEL)
    if not naming.new_nodes.is_empty():
        graph.predicates.add(pl.Series([label_predicate]))
        graph.with_literals.add(label_predicate)
    iris, place = graph.nodes.sort()
    predicates, predicate_place = graph.predicates.sort()
    for column, places in enumerate((place, predicate_place, place)):
        edges[:, column] = places[edges[:, column]]
    has_literals = [predicate in graph.with_literals for predicate in predicates]
    write_snapshot(folder, iris, predicates.to_list(), has_literals, edges)
    save_arrays(
        folder,
        {
            "persons": np.unique(place[persons]),
            "helpers": np.sort(place[naming.helpers.to_numpy()]),
        },
    )
    write_lookup(graph.things.same.select("iri", "to"), folder / "same")

    def renumbered(frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
        return frame.with_columns(pl.Series(name, place).gather(frame[name]) for name in columns)

    def first_by_node(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.unique("node", keep="first", maintain_order=True).sort("node")

    names = renumbered(naming.table, "node")
    write_lookup(names.unique().sort("key", "rank", "node", "name"), folder / "names")
    shown = (
        pl.concat([names, renumbered(naming.of_helpers, "node")])
        .filter(pl.col("rank") != Rank.ALIAS.value)
        .sort("rank", maintain_order=True)
    )
    write_lookup(first_by_node(shown.select("node", "name")), folder / "labels")
    described = in_language(graph.literals, profile.predicates("description"), language)
    described = described.filter(pl.col("foreign") < 2).select("node", description="text")
    write_lookup(first_by_node(renumbered(described, "node")), folder / "descriptions")
    stored = renumbered(stored, "entity", "type").sort(pl.all())
    stored.filter(pl.col("entity").is_null()).write_parquet(folder / "listed.parquet")

    def term(nodes: pl.Series | np.ndarray) -> pl.Expr:
        return terms.term_of(pl.lit(iris.gather(nodes)))

    facts, labels = stored.drop_nulls(), renumbered(naming.new_nodes, "node")
    literals = pl.Series(
        [json.dumps(n, ensure_ascii=False) for n in labels["name"]], dtype=pl.String
    )
    # What tables add to the RDF sources: their facts, and labels for new nodes.
    added = [
        pl.select(
            subject=term(place[listed_edges[:, 0]]),
            predicate=terms.term_of(pl.lit(predicates.gather(predicate_place[listed_edges[:, 1]]))),
            object=term(place[listed_edges[:, 2]]),
        ),
        facts.select(
            subject=term(facts["entity"]),
            predicate=terms.term_of(pl.col("predicate")),
            object=term(facts["type"]),
        ),
        labels.select(
            subject=term(labels["node"]),
            predicate=pl.lit(f"<{label_predicate}>"),
            object=literals + f"@{language}",
        ),
    ]
    without(pl.concat(added), retracted).with_columns(graph=pl.lit(None, pl.String)).write_parquet(
        folder / "added.parquet"
    )
