"""A server that speaks OpenAI's chat API."""

from __future__ import annotations

import os
from typing import Any

from kb import InputError, KbError
from triplescore.judging.questions import Question
from triplescore.scale import TOP_SCORE

_KEY_VARIABLES = ("KB_API_KEY", "OPENAI_API_KEY")
_RETRIES = 5
_SECONDS = 600


class Refused(KbError):
    """The server will not answer this one question. Others may fare better."""


def request_for(question: Question, model: str, *, is_plain: bool = False) -> dict[str, Any]:
    request = {"model": model, "messages": [{"role": "user", "content": question.text}]}
    score = {"type": "integer", "enum": list(range(TOP_SCORE + 1))}
    schema = {
        "type": "object",
        "properties": dict.fromkeys(question.labels, score),
        "required": question.labels,
        "additionalProperties": False,
    }
    format = {
        "type": "json_schema",
        "json_schema": {"name": "scores", "strict": True, "schema": schema},
    }
    return request if is_plain else request | {"temperature": 0, "response_format": format}


class Chat:
    """The client waits and tries again on 408, 409, 429 and 5xx, and heeds Retry-After."""

    def __init__(self, url: str, model: str) -> None:
        try:
            import openai
        except ImportError:
            raise InputError("kb judge needs an extra: pip install '.[judge]'.") from None
        if not url.startswith(("http://", "https://")) or "@" in url:
            raise InputError("Give --url as http://localhost:11434/v1, and a key as $KB_API_KEY.")
        self._key = next((os.environ[n].strip() for n in _KEY_VARIABLES if os.environ.get(n)), "")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("The key has characters that no key has. Set $KB_API_KEY again.")
        self._url, self._model = url.rstrip("/").removesuffix("/chat/completions"), model
        self._client = openai.OpenAI(
            base_url=self._url, api_key=self._key or "none", max_retries=_RETRIES, timeout=_SECONDS
        )
        self._is_plain = False

    def _safe(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def ask(self, question: Question) -> str:
        try:
            return self._ask(question, self._is_plain)
        except Refused:
            if self._is_plain:
                raise
        # Some models take no schema, and some no temperature.
        answer, self._is_plain = self._ask(question, True), True
        return answer

    def _ask(self, question: Question, is_plain: bool) -> str:
        import openai

        try:
            reply = self._client.chat.completions.create(
                **request_for(question, self._model, is_plain=is_plain)
            )
            return self._safe(reply.choices[0].message.content or "")
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            # Such a message may quote part of the key.
            raise KbError(f"{self._url} refuses the key. Set a valid one as $KB_API_KEY.") from None
        except openai.APIStatusError as error:
            said = (
                f"{self._url} answered {error.status_code}: {self._safe(error.response.text)[:300]}"
            )
            if error.status_code in (400, 413, 422):
                raise Refused(said) from None
            raise KbError(f"{said}. Check --url, which mostly ends in /v1, and --model.") from None
        except openai.APIError:
            raise KbError(f"{self._url} does not answer. Check that the server runs.") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise KbError(f"{self._url} gave no chat completion. Check --url.") from None
