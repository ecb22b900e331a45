"""Find `.rq` files by name, and read their metadata."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from kb.errors import QueryError
from kb.io.streams import read_text
from kb.query.limits import MAX_COMPOSITION_DEPTH, MAX_QUERY_CHARACTERS
from kb.query.syntax.feature_query import FeatureQuery, Use
from kb.query.syntax.tokens import check_size, tokenize
from kb.resources import QUERIES

PathLike = str | os.PathLike[str]

SCORING_METHODS = ("bokchoy", "best", "none")
_METADATA = re.compile(r"#\+\s*([\w-]+)\s*:\s*(.*?)\s*")
_LIST = re.compile(r"\s*,\s*")
_USE = re.compile(r"([\w.-]+)(?:\s+of\s+[?$](\w+))?")


class QueryLibrary:
    """The shipped queries, then those of `$KB_QUERIES`, then of `folders`. The last name wins."""

    def __init__(self, folders: Iterable[PathLike] | PathLike | None = ()) -> None:
        given = [folders] if isinstance(folders, str | os.PathLike) else list(folders or ())
        from_environment = filter(None, os.environ.get("KB_QUERIES", "").split(os.pathsep))
        self.folders = [Path(folder).expanduser() for folder in (*from_environment, *given)]
        self.paths: dict[str, Path] = {}
        self._read: dict[Path, FeatureQuery] = {}
        for folder in (QUERIES, *self.folders):
            if not folder.is_dir():
                problem = "there is no such folder of queries. Check --queries and $KB_QUERIES."
                raise QueryError.at(folder, None, problem)
            for path in sorted(folder.iterdir()):
                if path.suffix.lower() == ".rq" and not path.name.startswith("."):
                    self.paths[path.stem] = path

    def all(self) -> list[FeatureQuery]:
        return [self._load(self.paths[name], ()) for name in sorted(self.paths)]

    def get(self, name_or_path: PathLike) -> FeatureQuery:
        """A stored query by its name, or any file by its path."""
        text = os.fspath(name_or_path)
        if text in self.paths:
            return self._load(self.paths[text], ())
        if os.path.isfile(path := os.path.expanduser(text)):
            return self._load(Path(path), ())
        if text.endswith(".rq") and text[:-3] in self.paths:
            return self.get(text[:-3])
        raise QueryError(self._unknown(text))

    def parse(self, text: str) -> FeatureQuery:
        """A query that is in no file. It may use stored ones."""
        return self._parse(text, None, ())

    def _unknown(self, name: str) -> str:
        close = get_close_matches(Path(name).stem, self.paths, n=1)
        hint = f'Did you mean "{close[0]}"?' if close else "`kb queries list` shows the names."
        return f'There is no query or file "{name[:200]}". {hint}'

    def _load(self, path: Path, users: tuple[Path, ...]) -> FeatureQuery:
        resolved = path.resolve()
        if resolved in users:
            cycle = " -> ".join(one.stem for one in (*users[users.index(resolved) :], resolved))
            problem = f"queries use each other in a cycle: {cycle}. Remove one `#+ use:` line."
            raise QueryError.at(path, None, problem)
        _check_depth(len(users), str(path))
        if resolved not in self._read:
            # No character takes more than four bytes.
            if path.stat().st_size > 4 * MAX_QUERY_CHARACTERS:
                check_size(path.stat().st_size, str(path))
            text = re.sub(r"\r\n?", "\n", read_text(path))
            self._read[resolved] = self._parse(text, path, (*users, resolved))
        return self._read[resolved]

    def _parse(self, text: str, path: Path | None, users: tuple[Path, ...]) -> FeatureQuery:
        origin = str(path or "query")
        tokens = tokenize(text, origin)
        metadata, uses = {}, {}
        for position, token in enumerate(tokens):
            if token.kind != "comment" or not (match := _METADATA.fullmatch(token.text)):
                continue
            key, value = match[1].lower(), match[2]
            if key == "scoring" and set(_LIST.split(value := value.lower())) - set(SCORING_METHODS):
                problem = f'scoring is "{value}". Write one of {", ".join(SCORING_METHODS)}.'
                raise QueryError.at(origin, token.line, problem)
            if key == "use":
                uses[position] = self._use(value, path, token.line, users)
            else:
                metadata[key] = value
        query = FeatureQuery(path.stem if path else origin, path, text, tokens, metadata, uses)
        check_size(query.size, origin)
        _check_depth(query.depth, origin)
        return query

    def _use(self, value: str, path: Path | None, line: int, users: tuple[Path, ...]) -> Use:
        origin = path or "query"
        if not (match := _USE.fullmatch(value)):
            problem = "write `#+ use: NAME` or `#+ use: NAME of ?variable`, with a query's name."
            raise QueryError.at(origin, line, problem)
        name = match[1].removesuffix(".rq")
        used = self.paths.get(name)
        if path and path not in self.paths.values() and path.with_name(f"{name}.rq").is_file():
            used = path.with_name(f"{name}.rq")
        if used is None:
            raise QueryError.at(origin, line, self._unknown(name))
        return Use(self._load(used, users), match[2] or "entity")


def _check_depth(depth: int, origin: str) -> None:
    if depth > MAX_COMPOSITION_DEPTH:
        problem = f"queries use each other more than {MAX_COMPOSITION_DEPTH} deep. Merge some."
        raise QueryError.at(origin, None, problem)
