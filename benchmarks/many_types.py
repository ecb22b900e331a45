"""Files for a relation with very many types, most of them rare."""

from pathlib import Path

import numpy as np

TYPES, ENTITIES = 10_000, 50_000
_SENTENCES_EACH, _WORDS_EACH, _VOCABULARY = 3, 10, 30_000


def generate(folder: Path) -> None:
    """Each entity has one to three types, a place, and sentences that lean to its first type."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(10, TYPES + 10)
    entities = np.repeat(np.arange(ENTITIES), random.integers(1, 4, ENTITIES))
    types = random.choice(TYPES, len(entities), p=shares / shares.sum())
    types[random.permutation(len(types))[:TYPES]] = np.arange(TYPES)
    first = types[np.searchsorted(entities, np.arange(ENTITIES))]
    folder.mkdir(parents=True, exist_ok=True)
    with (
        (folder / "graph.nt").open("w") as graph,
        (folder / "wiki-sentences").open("w") as sentences,
    ):
        for entity, type in enumerate(first):
            node, place = f"<http://example.org/item{entity}>", (type + random.integers(3)) % 2_000
            graph.write(f'{node} <http://www.w3.org/2000/01/rdf-schema#label> "item{entity}" .\n')
            graph.write(f"{node} <http://example.org/from> <http://example.org/place{place}> .\n")
            for words in random.zipf(1.3, (_SENTENCES_EACH, _WORDS_EACH)) % _VOCABULARY:
                text = " ".join(f"word{word}" for word in words)
                sentences.write(f"[item{entity}|It] is kind{type} {text}.\n")
    rows = (f"item{entity}\tkind{type}\n" for entity, type in zip(entities, types, strict=True))
    (folder / "kind.kb").write_text("".join(rows))
