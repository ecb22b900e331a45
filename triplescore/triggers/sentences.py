"""Where a description's first sentence ends."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Self

_ABBREVIATIONS = str.split(
    "adm approx brig ca capt cdr cmdr col dr fl fr ft gen gov hon lt maj messrs mlle mme mr mrs ms "
    "msgr mt no nos op pres prof pvt rep rev revd rt sen sgt st ste vol vs "
    "a.d a.k.a a.m b b.a b.c b.sc bros c cf co corp d d.c d.d e.g esq est etc i.e inc jnr jr lit "
    "litt ll.d ltd m.a m.d m.p n.s o.s p.m ph.d pp r snr sr translit u.k u.n u.s u.s.a u.s.s.r v "
    "jan feb apr aug sep sept oct nov dec"
)
# Capitalised, these open a sentence even after an abbreviation: "... in the U.S. He ...".
_OPENERS = str.split(
    "after although as born during he her his however in it its she the their these they this "
    "when while with"
)
_STOP = re.compile(r"""[.!?]+["'”’)\]]*(?=\s)|[。！？।](?=.)""")
_LAST_WORD = re.compile(r"([\w.]+)\.[\"'”’)]?$")
_NEXT_WORD = re.compile(r"\s*[\"'“‘(]?(\w*)")
_DOTTED = re.compile(r"(?:[^\W\d]\.)*[^\W\d]")  # "J", "J.R.R", "U.S"


class SentenceSplitter:
    """Finds the end of a first sentence, knowing common abbreviations and those given.

    >>> SentenceSplitter().first_sentence_end("Dr. No (b. 1950) is a villain. He lost.")
    30
    """

    def __init__(self, abbreviations: Iterable[str] = ()) -> None:
        self.abbreviations = {*_ABBREVIATIONS, *abbreviations}

    @classmethod
    def train(cls, texts: Iterable[str]) -> Self:
        """Also know the short words that, as a rule, have a full stop and then a small letter."""
        found = [hit for text in texts for hit in re.findall(r"\b([^\W\d]{2,5})(\. \w|\b)", text)]
        uses = Counter(word.lower() for word, _ in found)
        cut_short = Counter(word.lower() for word, after in found if after.islower())
        return cls(word for word, count in cut_short.items() if 2 * count > uses[word])

    def first_sentence_end(self, text: str) -> int:
        """The offset just after the first sentence; the text's length if it has only one."""
        ends = (stop.end() for stop in _STOP.finditer(text.rstrip()))
        return next((end for end in ends if self._is_end(text[:end], text[end:])), len(text))

    def _is_end(self, before: str, after: str) -> bool:
        for opening, closing in ("()", "[]"):
            is_open = before.count(opening) > before.count(closing)
            if is_open and after.count(closing) > after.count(opening):
                return False
        following = _NEXT_WORD.match(after)
        word = following[1] if following else ""
        if word.islower() or after.lstrip().startswith((",", ";", ")")):  # "Wham! was a duo"
            return False
        last = _LAST_WORD.search(before[-20:])
        if last and (last[1].lower() in self.abbreviations or _DOTTED.fullmatch(last[1])):
            return word.lower() in _OPENERS
        return True
