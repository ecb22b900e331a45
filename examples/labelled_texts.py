"""Read short texts with their classes."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kb import InputError
from kb.io.streams import plain_name, read_text

Row = tuple[str, set[str]]


def read_labelled(path: Path) -> tuple[list[str], list[str], np.ndarray]:
    """The texts, the classes, and a texts by classes array of truth values."""
    name = plain_name(path)
    if not name.endswith((".jsonl", ".csv")):
        raise InputError.at(path, None, "its name does not say its format. Give .jsonl or .csv.")
    rows = list(_json_rows(path) if name.endswith(".jsonl") else _csv_rows(path))
    classes = sorted({label for _, labels in rows for label in labels})
    if not classes:
        raise InputError.at(path, None, "no text has a class. Give labelled texts.")
    truth = np.array([[label in labels for label in classes] for _, labels in rows])
    return [text for text, _ in rows], classes, truth


def _json_rows(path: Path) -> Iterator[Row]:
    for line, content in enumerate(read_text(path).split("\n"), 1):
        if not content.strip():
            continue
        try:
            row = json.loads(content)
            text, topics = row["text"], row["topics"]
            if not (isinstance(text, str) and isinstance(topics, list)):
                raise TypeError
        except (ValueError, KeyError, TypeError):
            problem = 'expected {"text": "...", "topics": ["...", ...]}, one object a line.'
            raise InputError.at(path, line, problem) from None
        yield text, set(map(str, topics))


def _csv_rows(path: Path) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(read_text(path)), strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            label, *parts = [cell.strip() for cell in cells] or [""]
            if not label and not any(parts):
                continue
            if not (label.isdecimal() and any(parts)):
                raise csv.Error("the row is not a class number and its text")
            yield "\n".join(filter(None, parts)), {str(int(label))}
    except csv.Error as error:
        problem = f"{error}. Give rows of class number, title, text, with commas and no header."
        raise InputError.at(path, reader.line_num, problem) from None
