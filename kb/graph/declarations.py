"""What a graph declares of its own nodes and predicates: which are the same, and which inverse."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import polars as pl

from kb.graph import terms
from kb.graph.survey import Survey
from kb.profile import Profile


def _first_of_each_group(links: pl.DataFrame, ranked: pl.Series) -> pl.DataFrame:
    """Each `iri` that is linked, however indirectly, `to` an earlier one of `ranked`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = [
        links[end].replace_strict(ranked, np.arange(len(ranked))).to_numpy()
        for end in ("subject", "object")
    ]
    _, groups = connected_components(
        coo_array((np.ones(links.height), ends), (len(ranked),) * 2), directed=False
    )
    found = pl.DataFrame({"iri": ranked}).with_columns(to=pl.first("iri").over(pl.Series(groups)))
    return found.filter(pl.col("iri") != pl.col("to"))


def same_nodes(survey: Survey, profile: Profile) -> pl.DataFrame:
    """Each `iri` that leads `to` another, and whether that one `is_labelled` itself."""
    redirects = profile.predicates("redirect")
    links = survey.links([*profile.predicates("sameAs"), *redirects])
    links = links.filter(~pl.col("subject").is_in(list(survey.counts)))
    if links.is_empty():
        return pl.DataFrame(schema={"iri": pl.String, "to": pl.String, "is_labelled": pl.Boolean})
    nodes, iri = (
        pl.concat([links["subject"], links["object"]]).unique().rename("iri"),
        pl.col("iri"),
    )
    others = survey.counts.keys() - {*links["predicate"]}
    stated = (
        survey.about(nodes, others)
        .group_by(iri="subject")
        .agg(
            facts=pl.len(), is_labelled=pl.col("predicate").is_in(profile.predicates("label")).any()
        )
    )
    moved = links.filter(pl.col("predicate").is_in(redirects))["subject"]
    ranked = nodes.to_frame().join(stated, on="iri", how="left").fill_null(0).fill_null(False)
    # The end of a redirect stays; else the node with a real IRI of which most is said.
    ranked = ranked.sort(
        iri.is_in(moved.implode()),
        iri.str.starts_with("_:"),
        -pl.col("facts").cast(pl.Int64),
        iri.is_in(links["subject"].implode()),
        iri,
    )
    found = _first_of_each_group(links, ranked["iri"])
    return found.join(ranked.select("is_labelled", to="iri"), on="to").sort("iri")


def _between_predicates(survey: Survey, profile: Profile, role: str) -> pl.DataFrame:
    """Wikidata speaks of properties, and ties each to its predicate."""
    links = survey.links(profile.predicates(role))
    ties = survey.links(profile.predicates("predicate") if links.height else ()).unique("subject")
    links = links.with_columns(pl.col("subject", "object").replace(ties["subject"], ties["object"]))
    return links.filter(pl.all_horizontal(pl.col("subject", "object").is_in(list(survey.counts))))


def same_predicates(survey: Survey, profile: Profile) -> dict[str, str]:
    """To the one that the profile names, else to the most used."""
    if (links := _between_predicates(survey, profile, "samePredicate")).is_empty():
        return {}
    known = {iri for role in profile.roles for iri in profile.predicates(role)}
    known |= {relation.predicate for relation in profile.relations}
    ranked = sorted(
        {*links["subject"], *links["object"]},
        key=lambda iri: (iri not in known, -survey.counts[iri], iri),
    )
    return dict(_first_of_each_group(links, pl.Series(ranked)).rows())


def declared_inverses(survey: Survey, profile: Profile) -> dict[str, list[str]]:
    pairs = _between_predicates(survey, profile, "inverseOf")["subject", "object"].rows()
    classes = [f"<{iri}>" for iri in profile.predicates("Symmetric")]
    typed = survey.triples(profile.predicates("type"), pl.col("object").is_in(classes))
    pairs += [(iri, iri) for iri in typed["subject"] if iri in survey.counts]
    found = defaultdict(set)
    for one, other in (map(profile.usual, pair) for pair in pairs):
        found[one].add(other)
        found[other].add(one)
    return {iri: sorted(inverses) for iri, inverses in sorted(found.items())}


def predicate_labels(survey: Survey, profile: Profile) -> pl.DataFrame:
    """The labels of the properties that predicates are tied to, with the predicate as `node`."""
    ties = survey.links(profile.predicates("predicate")).select("subject", node="object")
    labels = survey.about(ties["subject"], profile.predicates("label")).join(ties, on="subject")
    label = pl.col("object")
    labels = labels.filter(label.str.starts_with('"'))
    return labels.select(
        "node", "predicate", text=terms.text_of(label), language=terms.language_of(label)
    )
