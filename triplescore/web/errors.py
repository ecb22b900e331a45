"""Every failure as a status and a message."""

from __future__ import annotations

import re
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from kb import KbError, StoreError, UnknownNameError
from kb.query import QueryTimeout


class Problem(BaseModel):
    error: str
    code: str
    name: str | None = None
    """The name that means no node, or several."""


class Refusal(Exception):
    """`code` is for programs, and the message for people."""

    def __init__(self, status: int, code: str, message: str, name: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.name = name

    def response(self, path: str) -> Response:
        headers = {503: {"Retry-After": "2"}, 401: {"WWW-Authenticate": "Bearer"}}.get(self.status)
        message = str(self).encode(errors="replace").decode()
        if path == "/sparql":
            return PlainTextResponse(message + "\n", self.status, headers)
        name = {"name": self.name.encode(errors="replace").decode()} if self.name else {}
        return JSONResponse({"error": message, "code": self.code} | name, self.status, headers)


def too_slow(seconds: float) -> Refusal:
    advice = "Narrow it, or start `kb serve` with a higher --timeout."
    return Refusal(422, "timeout", f"The query was stopped after {seconds:g} s. {advice}")


def refusal_of(error: Exception, timeout: float) -> Refusal:
    match error:
        case Refusal():
            return error
        case QueryTimeout():
            return too_slow(timeout)
        case UnknownNameError():
            return Refusal(404, "unknown_name", str(error), error.name)
        case StoreError() | OSError():
            return Refusal(503, "store", str(error))
        case HTTPException():
            return Refusal(error.status_code, "http", f"{error.detail}. /docs lists the routes.")
        case RequestValidationError():
            return Refusal(400, "bad_request", " ".join(map(_in_words, error.errors()[:5])))
    return Refusal(400, "bad_request", str(error))


def _in_words(problem: dict[str, Any]) -> str:
    _, *steps = problem["loc"]
    place = ", item ".join(str(step + 1 if isinstance(step, int) else step) for step in steps)
    if problem["type"] == "json_invalid" or not place:
        return "Send a JSON object, as application/json. /docs has an example."
    if problem["type"] in ("missing", "string_too_short"):
        return f'Give a value for "{place}".'
    return f'"{place}" ' + re.sub(r"^\w+ (?=should)|,? (unable|after) .*", "", problem["msg"]) + "."


def handle_errors(app: FastAPI, timeout: float) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        response = refusal_of(error, timeout).response(request.scope["path"])
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in (Refusal, KbError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
