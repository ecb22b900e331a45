"""Nodes for types that are given as strings, such as the genre "Drama"."""

from __future__ import annotations

from collections.abc import Collection

import polars as pl

from kb.graph import terms
from kb.graph.relations import local_name
from kb.graph.survey import Survey, is_name
from kb.io.folding import fold
from kb.profile import Profile, shipped_profiles

_NAME_ROLES = ("label", "alias", "description")
# Strings are types if they recur this often on average. Names and ids do not.
_LEAST_USES = 1.5
_SCHEMA = dict.fromkeys(("predicate", "object", "node", "label"), pl.String)


def _type_predicates(
    survey: Survey, profile: Profile, relation_names: Collection[str]
) -> list[str]:
    naming = {iri for role in _NAME_ROLES for iri in profile.predicates(role)}
    known = {iri for role in profile.roles for iri in profile.predicates(role)}
    known |= {relation.predicate for relation in profile.relations}
    names = {one.name for shipped in shipped_profiles().values() for one in shipped.relations}
    names |= {name.casefold() for name in relation_names}
    found = survey.strings(
        iri for iri in survey.counts if iri not in naming and not profile.ignores(iri)
    )
    return [
        iri
        for iri, count, distinct, nodes, uses in found.filter(pl.col("names") > 0).rows()
        if iri in known
        or local_name(iri).casefold() in names
        or (2 * (count + nodes) > uses and (nodes or count >= _LEAST_USES * distinct))
    ]


def string_values(
    survey: Survey, profile: Profile, relation_names: Collection[str]
) -> pl.DataFrame:
    """For a `predicate` and its `object`, the `node` as a term, and its `label` if it is new."""
    if not (predicates := _type_predicates(survey, profile, relation_names)):
        return pl.DataFrame(schema=_SCHEMA)
    value, text = pl.col("object"), pl.col("text")
    strings = survey.triples(predicates, is_name(value)).group_by("predicate", "object").len()
    strings = strings.with_columns(
        text=terms.text_of(value).str.strip_chars(), tag=terms.language_of(value)
    )
    # Translations of a type are one type, so one language stands for all.
    tags = strings.filter(pl.col("tag") != "").group_by("predicate", "tag").agg(pl.sum("len"))
    tags = tags.sort(-pl.col("len").cast(pl.Int64), pl.col("tag") != "en", "tag").unique(
        "predicate", keep="first"
    )
    strings = strings.join(tags.select("predicate", main="tag"), on="predicate", how="left")
    strings = strings.filter((pl.col("tag") == "") | (pl.col("tag") == pl.col("main")))
    strings = strings.with_columns(key=fold(text)).sort(-pl.col("len").cast(pl.Int64), "object")

    nodes = survey.links(predicates).select("predicate", subject="object").unique()
    labels = survey.about(nodes["subject"].unique(), profile.predicates("label"))
    labels = labels.filter(value.str.starts_with('"')).select("subject", text=terms.text_of(value))
    named = nodes.join(labels, on="subject", how="left").select(
        "predicate",
        key=fold(pl.coalesce(text, pl.col("subject").str.extract(r"([^/#:]+)$"))),
        node=terms.term_of(pl.col("subject")),
    )
    found = strings.join(
        named.unique().unique(["predicate", "key"], keep="none"),
        on=["predicate", "key"],
        how="left",
        maintain_order="left",
    )
    new = "<" + terms.TYPE + pl.lit(terms.slugs(found["text"])) + ">"
    label = pl.when(pl.col("node").is_null()).then(
        value.str.replace(r'"@[^"]+$', '"').first().over("key")
    )
    return found.select("predicate", "object", node=pl.coalesce("node", new), label=label)
