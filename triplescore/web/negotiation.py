"""Choose a media type by an Accept header."""

from __future__ import annotations

import re
from collections.abc import Iterable

from triplescore.web.errors import Refusal


def negotiate(accept: str, offers: Iterable[str]) -> str:
    """The offer of the highest quality. Ties go to one named outright, then to the first."""
    qualities = {}
    for part in (accept.strip() or "*/*").lower().split(","):
        given = re.search(r";\s*q=(\d(\.\d*)?)", part)
        qualities[part.partition(";")[0].strip()] = float(given[1]) if given else 1.0

    def merit(offer: str) -> tuple[float, bool]:
        ranges = (offer, offer.partition("/")[0] + "/*", "*/*")
        return next((qualities[one] for one in ranges if one in qualities), 0), offer in qualities

    best = max(offers := list(offers), key=merit)
    if not merit(best)[0]:
        raise Refusal(406, "not_acceptable", f"Accept one of {', '.join(offers)}.")
    return best
