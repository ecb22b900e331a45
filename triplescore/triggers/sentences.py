"""Where a description's first sentence ends."""

from __future__ import annotations

import heapq
import json
import re
import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

_SAMPLE_TEXTS = 2000
_SAMPLE_CHARACTERS = 1000  # of each text


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ABBREVIATIONS = _words(
    "adm approx brig ca capt cdr cmdr col dr fl fr ft gen gov hon lt maj messrs mlle mme mr mrs ms "
    "msgr mt no nos op pres prof pvt rep rev revd rt sen sgt st ste vol vs "
    "a.d a.k.a a.m b b.a b.c b.sc bros c cf co corp d d.c d.d e.g esq est etc i.e inc jnr jr lit "
    "litt ll.d ltd m.a m.d m.p n.s o.s p.m ph.d pp r snr sr translit u.k u.n u.s u.s.a u.s.s.r v "
    "jan feb apr aug sep sept oct nov dec"
)
# Capitalised, these open a sentence even after an abbreviation: "... in the U.S. He ...".
_OPENERS = _words(
    "after although as born during he her his however in it its she the their these they this "
    "when while with"
)
_LAST_WORD = re.compile(r"([\w.]+)\.[\"'”’)]?$")
_NEXT_WORD = re.compile(r"\s*[\"'“‘(]?(\w*)")
_DOTTED = re.compile(r"(?:[^\W\d]\.)*[^\W\d]")  # "J", "J.R.R", "U.S"


class SentenceSplitter:
    """nltk's Punkt, on top of a list of common abbreviations. Untrained, it has only the list.

    >>> SentenceSplitter().first_sentence_end("Dr. No (b. 1950) is a villain. He lost.")
    30
    """

    def __init__(
        self,
        abbreviations: Iterable[str] = (),
        collocations: Iterable[Iterable[str]] = (),
        openers: Iterable[str] = (),
        orthography: Mapping[str, int] | None = None,
    ) -> None:
        self.abbreviations = sorted(abbreviations)
        self.collocations = sorted(map(tuple, collocations))
        self.openers = sorted(openers)
        self.orthography = dict(sorted((orthography or {}).items()))

    @classmethod
    def train(cls, texts: Iterable[str]) -> SentenceSplitter:
        """Learn from a bounded sample of the texts, which does not depend on their order."""
        from nltk.tokenize.punkt import PunktTrainer  # takes about a second

        heads = (text[:_SAMPLE_CHARACTERS] for text in texts if text.strip())
        ranked = ((zlib.crc32(head.encode(errors="replace")), head) for head in heads)
        sample = [head for _, head in heapq.nsmallest(_SAMPLE_TEXTS, ranked)]
        corpus = "\n\n".join(sample)
        if "." not in corpus:
            return cls()
        trainer = PunktTrainer()
        trainer.get_params().abbrev_types.update(_ABBREVIATIONS)
        try:
            trainer.train(corpus)
        except (ValueError, ZeroDivisionError):  # its statistics are undefined on a few words
            return cls()
        learned = trainer.get_params()
        # A small sample makes abbreviations of words that happen to end sentences only.
        words = set(re.findall(r"\b[a-z]{3,}\b", corpus))
        return cls(
            learned.abbrev_types - words,
            learned.collocations,
            learned.sent_starters,
            {word: flags for word, flags in learned.ortho_context.items() if flags},
        )

    def first_sentence_end(self, text: str) -> int:
        """The offset just after the first sentence; the text's length if it has only one."""
        for _, end in self._punkt.span_tokenize(text):
            if _is_end(text, end):
                return end if text[end:].strip() else len(text)
        return len(text)

    def to_json(self) -> str:
        names = ("abbreviations", "collocations", "openers", "orthography")
        return json.dumps({name: getattr(self, name) for name in names}, separators=(",", ":"))

    @classmethod
    def from_json(cls, data: str) -> SentenceSplitter:
        return cls(**json.loads(data))

    @cached_property
    def _punkt(self) -> Any:
        from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

        parameters = PunktParameters()
        # Punkt never lets a lone letter that it takes for an abbreviation end a sentence.
        known = {*self.abbreviations, *_ABBREVIATIONS}
        parameters.abbrev_types = {word for word in known if len(word) > 1}
        parameters.collocations = {pair for pair in self.collocations if pair[1] not in _OPENERS}
        parameters.sent_starters = {*self.openers, *_OPENERS}
        parameters.ortho_context.update(self.orthography)
        # It breaks after an initial ("World War I. He") only before a word seen in lower case.
        for word in _OPENERS:
            parameters.add_ortho_context(word, 1 << 5)
        return PunktSentenceTokenizer(parameters)


def _is_end(text: str, end: int) -> bool:
    """Overrule Punkt where the openings of encyclopedia articles mislead it."""
    before, after = text[:end], text[end:]
    for opening, closing in ("()", "[]"):
        is_open = before.count(opening) > before.count(closing)
        if is_open and after.count(closing) > after.count(opening):
            return False
    following = _NEXT_WORD.match(after)
    word = following.group(1) if following else ""
    if word.islower() or after.lstrip().startswith((",", ";", ")")):  # "Wham! was a duo"
        return False
    last = _LAST_WORD.search(before[-20:])
    if last and (last.group(1).lower() in _ABBREVIATIONS or _DOTTED.fullmatch(last.group(1))):
        return word.lower() in _OPENERS
    return True
