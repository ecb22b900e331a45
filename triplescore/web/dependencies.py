"""What routes are handed: the latest served, a turn at slow work, and bounded text."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

import anyio
from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from triplescore.web.errors import Refusal
from triplescore.web.served import ServedRevision
from triplescore.web.settings import MAX_NAME_CHARACTERS, MAX_NODES, MAX_QUERY_CHARACTERS

Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_CHARACTERS)]
QueryText = Annotated[str, StringConstraints(min_length=1, max_length=MAX_QUERY_CHARACTERS)]


def _latest(request: Request) -> ServedRevision:
    return request.app.state.store.latest()


def _answering(request: Request) -> ServedRevision:
    return request.app.state.store.answering()


def _turn(lane: str) -> Any:
    """Requests wait for their lane without a thread, so that a full lane holds up no other."""

    async def turn(request: Request) -> AsyncIterator[None]:
        places: anyio.Semaphore = request.app.state.lanes[lane]
        with anyio.move_on_after(request.app.state.settings.timeout) as wait:
            await places.acquire()
        if wait.cancelled_caught:
            raise Refusal(503, "busy", f"The server is busy with other {lane}. Ask again shortly.")
        try:
            yield
        finally:
            places.release()

    return Depends(turn)


Latest = Annotated[ServedRevision, Depends(_latest)]
Answering = Annotated[ServedRevision, Depends(_answering)]
Limit = Annotated[int, Query(ge=1, le=MAX_NODES)]
Offset = Annotated[int, Query(ge=0, le=2**31)]
QUERY_TURN = _turn("queries")
PATH_TURN = _turn("paths")
SCORE_TURN = _turn("scores")
