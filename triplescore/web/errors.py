"""Every failure as a status and a message."""

from __future__ import annotations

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


class Refusal(Exception):
    """`code` is for programs, and the message for people."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    def response(self, path: str) -> Response:
        headers = {"Retry-After": "2"} if self.status == 503 else {}
        message = str(self).encode(errors="replace").decode()
        if path == "/sparql":
            return PlainTextResponse(message + "\n", self.status, headers)
        return JSONResponse({"error": message, "code": self.code}, self.status, headers)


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
            return Refusal(404, "unknown_name", str(error))
        case StoreError() | OSError():
            return Refusal(503, "store", str(error))
        case HTTPException():
            return Refusal(error.status_code, "http", f"{error.detail}. /docs lists the routes.")
        case RequestValidationError():
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5]]
            return Refusal(400, "bad_request", " ".join(problems))
    return Refusal(400, "bad_request", str(error))


def handle_errors(app: FastAPI, timeout: float) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        response = refusal_of(error, timeout).response(request.scope["path"])
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in (Refusal, KbError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
