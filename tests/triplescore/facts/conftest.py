import numpy as np
import pytest

from kb import KnowledgeBase

TOOLS = {"Musician": "guitar", "Painter": "brush", "Cook": "pan", "Surgeon": "scalpel"}
JOBS = list(TOOLS)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A tool tells a job, and a birthplace a country. Liar's job is false; Gap's is missing."""
    random = np.random.default_rng(0)
    rows = [(f"city{n}", "lies_in", f"land{n % 5}") for n in range(150)]
    for n in range(600):
        job, city = JOBS[random.integers(4)], random.integers(150)
        rows += [(f"p{n}", "job", job), (f"p{n}", "uses", TOOLS[job])]
        rows += [(f"p{n}", "born_in", f"city{city}"), (f"p{n}", "citizen", f"land{city % 5}")]
        rows += [(f"p{n}", "gender", "male" if n % 2 else "female")]
    rows += [("Liar", "uses", "pan"), ("Liar", "job", "Surgeon"), ("Gap", "uses", "guitar")]
    rows += [("Gap", "born_in", "city7"), ("Nobody", "gender", "male")]
    folder = tmp_path_factory.mktemp("town")
    (folder / "town.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    base = KnowledgeBase(folder / "store")
    base.load(folder / "town.tsv")
    return base
