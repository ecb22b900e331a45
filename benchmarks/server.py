"""Time `kb serve` on a store: one client's latency, then many clients' errors and memory.

python benchmarks/server.py STORE [--persons 200] [--clients 16] [--seconds 60]
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode

import numpy as np
from timing import duration, hardware, markdown, timed

from kb import KnowledgeBase

_SECONDS_TO_TRAIN = 3600
_MEMORY_READINGS = 6


def urls_for(store: Path, persons: int) -> dict[str, list[str]]:
    """For each kind of request, a URL for each of some seeded stored pairs."""
    revision, generator = KnowledgeBase(store).revision, np.random.default_rng(0)
    relations, urls = revision.relations.type_like(), {}
    for relation in relations:
        pairs = generator.choice(
            revision.relations.stored_pairs(relation), -(-persons // len(relations))
        )
        columns = (*map(revision.snapshot.iris, pairs.T), revision.names.labels(pairs[:, 0]))
        for entity, type, name in zip(*columns, strict=True):
            pair = {"entity": entity, "type": type, "relation": relation.name}
            for route, values in {
                "/api/search": {"q": name[: generator.integers(2, 12)]},
                "/api/score": pair,
                "/api/rank": {"entity": entity, "relation": relation.name},
                "/api/explain": pair,
                "/api/check": {"entity": entity, "relation": relation.name},
                "/api/suggest": {"entity": entity, "relation": relation.name},
                "/api/check/explain": {"entity": entity, "relation": relation.name, "value": type},
                "/api/paths": {"from": entity, "to": type},
                "/sparql": {"query": f"SELECT * {{ <{entity}> ?p ?o }} LIMIT 50"},
            }.items():
                urls.setdefault(route, []).append(f"{route}?{urlencode(values)}")
    return urls


def connect(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection("127.0.0.1", port, timeout=120))


def fetch(connection: HTTPConnection, url: str) -> bytes:
    connection.request("GET", url)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise HTTPException(f"{response.status} {body[:200].decode(errors='replace')}")
    return body


@contextmanager
def trained_server(store: Path) -> Iterator[tuple[int, int]]:
    """Its process id and its port."""
    command = [sys.executable, "-m", "triplescore", "serve", "--port", "0", "--store", str(store)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            for line in server.stderr:
                if found := re.search(r"127\.0\.0\.1:(\d+)", line):
                    break
                print(line, end="", file=sys.stderr)
            else:
                sys.exit("The server did not start.")
            Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
            with connect(int(found[1])) as connection:
                for _ in range(_SECONDS_TO_TRAIN):
                    relations = json.loads(fetch(connection, "/api/status"))["relations"]
                    if all(relation["status"] != "training" for relation in relations):
                        break
                    time.sleep(1)
            yield server.pid, int(found[1])
        finally:
            server.kill()


def latencies(port: int, urls: dict[str, list[str]]) -> Iterator[list[str]]:
    """Each URL is asked once, so only the very first call of a kind is left out as cold."""
    with connect(port) as connection:
        for route, some in urls.items():
            first, *rest = (timed(fetch, connection, url)[0] for url in some)
            yield [route, *map(duration, [first, *np.percentile(rest, [50, 95, 100])])]


def keep_asking(port: int, urls: list[str], seed: int, until: float) -> Counter[str]:
    outcomes, choices = Counter[str](), random.Random(seed)
    with connect(port) as connection:
        while time.monotonic() < until:
            try:
                fetch(connection, choices.choice(urls))
                outcomes["answered"] += 1
            except (OSError, HTTPException) as error:
                outcomes[repr(error)] += 1
                connection.close()
    return outcomes


def resident_memory(pid: int) -> str:
    kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])
    return f"{int(kilobytes) * 1024 / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--persons", type=int, default=200)
    parser.add_argument("--clients", type=int, default=16, choices=range(1, 65), metavar="1..64")
    parser.add_argument("--seconds", type=int, default=60, choices=range(1, 601), metavar="1..600")
    options = parser.parse_args()
    urls = urls_for(options.store, max(options.persons, 2))
    if not urls:
        sys.exit("The store has no relation to score.")
    print(hardware(), end="\n\n")
    with trained_server(options.store) as (pid, port), ThreadPoolExecutor(options.clients) as pool:
        print(markdown(["route", "first", "median", "95th", "slowest"], latencies(port, urls)))
        mixed = [url for some in urls.values() for url in some]
        memory, until = [resident_memory(pid)], time.monotonic() + options.seconds
        clients = [pool.submit(keep_asking, port, mixed, n, until) for n in range(options.clients)]
        for _ in range(_MEMORY_READINGS):
            time.sleep(options.seconds / _MEMORY_READINGS)
            memory.append(resident_memory(pid))
        errors = sum((client.result() for client in clients), Counter[str]())
    answered = errors.pop("answered", 0)
    print(f"\n{options.clients} clients for {options.seconds} s: ", end="")
    print(f"{answered:,} answers, {errors.total():,} errors")
    print(f"Memory every {options.seconds / _MEMORY_READINGS:.3g} s: {', '.join(memory)}")
    if errors:
        sys.exit("\n".join(f"{times} x {error}" for error, times in errors.most_common(5)))


if __name__ == "__main__":
    main()
