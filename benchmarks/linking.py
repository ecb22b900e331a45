"""Precision, recall and speed of the entity linker.

Usage: python benchmarks/linking.py CUP_FOLDER [--dbpedia STORE] [--keep FOLDER]
"""

from __future__ import annotations

import argparse
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from nltk.probability import LidstoneProbDist
from nltk.tag.hmm import HiddenMarkovModelTrainer

from kb import KnowledgeBase
from kb.link.forms import QUALIFIER
from kb.link.linker import EntityLinker
from kb.load.texts import read_sentences
from kb.text.tokens import MENTION

BLOCK = 2000  # Sentences come by article, so whole runs are held out and not single lines.
PRONOUNS = ["he", "she", "his", "her"]
SPAN = ["text", "start", "end"]
LINK = [*SPAN, "node"]


def split(cup: Path, work: Path) -> tuple[KnowledgeBase, pl.Series, pl.Series]:
    """A store that lacks every tenth block of sentences; its sentences; those held out."""
    (path,) = cup.glob("wiki-sentences*")
    lines = pl.concat(read_sentences(path))["text"]
    is_held = pl.Series(np.arange(len(lines)) // BLOCK % 10 == 5)
    base = KnowledgeBase(work / "store")
    if not base.path.exists():
        work.mkdir(parents=True, exist_ok=True)
        (work / "wiki-sentences").write_text("\n".join(lines.filter(~is_held)), "utf-8")
        base.load(*cup.glob("*.nt*"), cup / "persons", work / "wiki-sentences")
    return base, lines.filter(~is_held), lines.filter(is_held)


def unmark(sentences: pl.Series) -> tuple[list[str], pl.DataFrame]:
    """The plain sentences, and their marks other than pronouns."""
    rows = []
    for text, sentence in enumerate(sentences):
        removed = 0
        for mark in re.finditer(MENTION, sentence):
            start = mark.start() - removed
            rows.append((text, start, start + len(mark[2]), mark[2], mark[1]))
            removed += len(mark[0]) - len(mark[2])
    marks = pl.DataFrame(rows, schema=[*SPAN, "mention", "name"], orient="row")
    plain = sentences.str.replace_all(MENTION, "${2}").to_list()
    return plain, marks.filter(~pl.col("mention").str.to_lowercase().is_in(PRONOUNS))


def is_full_name() -> pl.Expr:
    name = pl.col("name").str.replace_all("_", " ")
    return (pl.col("mention") == name) | (pl.col("mention") == name.str.replace(QUALIFIER, ""))


def person_links(linker: EntityLinker, texts: list[str]) -> pl.DataFrame:
    """The Cup marks persons alone, so links to other entities cannot be graded."""
    revision, links = linker.base.revision, linker.link(texts)
    links = links.with_columns(node=revision.snapshot.ids(links["iri"]))
    return links.filter(pl.col("node").is_in(pl.Series(revision.persons).implode()))


def grade(title: str, found: pl.DataFrame, gold: pl.DataFrame, on: list[str]) -> None:
    """The spread is the standard deviation over ten consecutive parts of the sentences."""
    hits = found.join(gold, on=on, how="semi")
    edges = np.linspace(0, gold["text"].max() + 1, 11)
    right, said, true = (np.histogram(rows["text"], edges)[0] for rows in (hits, found, gold))
    cells = [
        f"{name} {right.sum() / max(total.sum(), 1):.3f} ± {np.std(right / total.clip(1)):.3f}"
        for name, total in (("precision", said), ("recall", true))
    ]
    print(f"{title:<44}{'  '.join(cells)}  ({gold.height:,} marks)", flush=True)


def hmm_spans(training: pl.Series, texts: list[str]) -> pl.DataFrame:
    """The paper's kind of recogniser: a first-order HMM over words, with shapes for rare ones."""
    plain, marks = unmark(training)
    tags = {(text, start): end for text, start, end in marks.select(SPAN).rows()}
    counts = Counter(word for text in plain for word in text.split())

    def symbol(word: str) -> str:
        return word if counts[word] > 1 else f"<{word[0].isupper()} {word.isalpha()}>"

    def tagged(row: int) -> list[tuple[str, str]]:
        end, pairs = 0, []
        for word in re.finditer(r"\S+", plain[row]):
            tag = "B" if (row, word.start()) in tags else "I" if word.start() < end else "O"
            end = tags.get((row, word.start()), end)
            pairs.append((symbol(word[0]), tag))
        return pairs

    model = HiddenMarkovModelTrainer().train_supervised(
        [tagged(row) for row in range(len(plain))],
        estimator=lambda seen, bins: LidstoneProbDist(seen, 0.01, bins),
    )
    spans = []
    for row, text in enumerate(texts):
        words = list(re.finditer(r"\S+", text))
        path = "".join(model.best_path([symbol(word[0]) for word in words]))
        for run in re.finditer("BI*", path):
            spans.append((row, words[run.start()].start(), words[run.end() - 1].end()))
    return pl.DataFrame(spans, schema=dict.fromkeys(SPAN, pl.Int64), orient="row")


def on_cup(cup: Path, work: Path) -> None:
    base, training, held = split(cup, work)
    texts, gold = unmark(held)
    nodes = base.revision.names.candidates(gold["name"], base.revision.persons)
    gold = gold.with_columns(node=nodes.list.first())
    print(f"{len(texts):,} held-out sentences, marked by string matching")
    for title, weight in (("each line alone", {}), ("remembering 20 lines", {"memory": 20})):
        links = person_links(linker := EntityLinker(base, **weight), texts)
        for kind, rows in (("full names", is_full_name()), ("short forms", ~is_full_name())):
            grade(f"{title}, {kind}", links.filter(rows), gold.filter(rows), LINK)
    print(f"Sentences with a link: {linker.link(texts)['text'].n_unique() / len(texts):.1%}")

    some = texts[::20]
    _, some_gold = unmark(held.gather_every(20))
    grade("spans only, 1 sentence in 20: linker", person_links(linker, some), some_gold, SPAN)
    spans = hmm_spans(training.gather_every(10), some)
    grade("spans only, 1 sentence in 20: HMM", spans, some_gold, SPAN)

    megabytes = sum(len(text.encode()) + 1 for text in texts) / 1e6
    for call in (linker.link, linker.mark_up):
        start = time.process_time()
        call(texts)
        print(f"{call.__name__}: {megabytes / (time.process_time() - start):.1f} MB per CPU second")


def on_ambiguous_names(store: Path) -> None:
    table = Path(__file__).with_name("ambiguous_names.tsv").read_text("utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    texts = [text for _, _, text in rows]
    wanted = {
        (row, "http://dbpedia.org/resource/" + resource)
        for row, (_, resource, _) in enumerate(rows)
        if resource != "-"
    }
    for title, weight in (("prior alone", {"context_weight": 0}), ("with context", {})):
        links = EntityLinker(store, **weight).link(texts).select("text", "mention", "iri")
        said = {(row, iri) for row, mention, iri in links.rows() if mention == rows[row][0]}
        right = len(said & wanted)
        print(f"Ambiguous names, {title}: precision {right}/{len(said)}", end="")
        print(f", recall {right}/{len(wanted)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cup", type=Path, help="a folder laid out like the Cup's")
    parser.add_argument("--dbpedia", type=Path, help="a store, for the model-labelled names")
    parser.add_argument("--keep", type=Path, help="keep the training store here, for reuse")
    options = parser.parse_args()
    if options.dbpedia:
        on_ambiguous_names(options.dbpedia)
    with tempfile.TemporaryDirectory() as scratch:
        on_cup(options.cup, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
