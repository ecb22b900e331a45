"""Cut the triples about some persons out of a full dump, as BOKCHOY's section 3.1.2 does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from kb.graph.matching import expand_iri, id_iri
from kb.graph.terms import node_of, term_of
from kb.profile import Profile
from kb.store.sources import scan

_BATCH_QUADS = 400_000


def cut_to_persons(
    batches: Iterable[pl.DataFrame], ids: pl.Series, vocabulary: Profile, scratch: Path
) -> Iterator[pl.DataFrame]:
    """Keep triples with a person in them, less the ignored ones, and what names their nodes."""
    written = pl.lit(ids)
    iris = [expand_iri(written, vocabulary)]
    iris += [id_iri(written, namespace) for namespace in vocabulary.id_namespaces]
    persons = pl.concat([pl.select(node=term_of(iri)) for iri in iris])["node"].implode()

    predicate = node_of(pl.col("predicate"))
    is_label = predicate.is_in(vocabulary.predicates("label"))
    needed = predicate.is_in(
        [*vocabulary.predicates("description"), *vocabulary.predicates("alias")]
    )
    general = pl.any_horizontal(
        pl.lit(False), *(predicate.str.starts_with(start) for start in vocabulary.ignored_prefixes)
    )
    has_person = pl.col("subject").is_in(persons) | pl.col("object").is_in(persons)

    # A node's label may come long before the triple that makes it a person's neighbour.
    set_aside, pending = [], []
    nodes: list[pl.DataFrame] = []
    for number, batch in enumerate(batches):
        set_aside.append(scratch / f"{number}.parquet")
        batch.filter(is_label & ~has_person).write_parquet(set_aside[-1], compression_level=1)
        pending.append(batch.filter(has_person & (needed | ~general)).rechunk())
        if sum(frame.height for frame in pending) >= _BATCH_QUADS:
            yield _flush(pending, nodes)
    if pending:
        yield _flush(pending, nodes)
    labels = scan(set_aside).join(
        pl.concat(nodes).unique().lazy(), on="subject", how="semi", maintain_order="left"
    )
    yield from labels.collect(engine="streaming").iter_slices(_BATCH_QUADS)


def _flush(pending: list[pl.DataFrame], nodes: list[pl.DataFrame]) -> pl.DataFrame:
    kept = pl.concat(pending)
    pending.clear()
    nodes.append(pl.concat([kept["subject"], kept["object"].rename("subject")]).unique().to_frame())
    return kept
