"""The manual's examples run, its links lead somewhere, and the package works once installed."""

import bz2
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from triplescore.cli import make_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(command, folder, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **environment}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_and_the_pages_that_build_on_it_run(tmp_path):
    programs = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    for page in ("tutorial", "scoring", "checking", "matching", "opinions"):
        text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
        blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        assert blocks
        for language, code in blocks:
            assert run([*programs[language], code], tmp_path).strip()


def test_the_recipes_for_dumps_run_as_written(tmp_path):
    wikidata, dbpedia = "http://www.wikidata.org/", "http://dbpedia.org/"
    occupation = f"<{wikidata}entity/Q1> <{wikidata}prop/direct/P106> <{wikidata}entity/Q2> ."
    (tmp_path / "latest-all.ttl.gz").write_bytes(gzip.compress(occupation.encode()))
    occupation = (
        f"<{dbpedia}resource/Ann> <{dbpedia}ontology/occupation> <{dbpedia}resource/Poet> ."
    )
    (tmp_path / "objects_lang=en.ttl.bz2").write_bytes(bz2.compress(occupation.encode()))
    (tmp_path / "pages").mkdir()
    page = {"@context": "https://schema.org", "name": "Heat", "genre": "Drama"}
    (tmp_path / "pages" / "heat.jsonld").write_text(json.dumps(page))
    (tmp_path / "train.txt").write_text("ann\tknows\tbo\n")
    recipes = re.findall(
        r"^```sh\n(.*?)^```", (ROOT / "docs" / "dumps.md").read_text("utf-8"), re.S | re.M
    )
    for code, row in zip(
        recipes, ("Q1\twd:Q2", "dbr:Ann\tdbr:Poet", "Heat\tDrama", "ann\tknows\tbo"), strict=True
    ):
        assert row in run(["bash", "-ec", code], tmp_path)


def test_every_command_is_in_the_reference():
    app, reference = make_app(), (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = {command.name or command.callback.__name__ for command in app.registered_commands}
    names |= {group.name for group in app.registered_groups}
    assert names == set(re.findall(r"^\| `kb (\w+)`", reference, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_wheel_scores_the_sample_outside_the_checkout(tmp_path):
    run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path], ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    code = "import kb.resources, triplescore; print(kb.resources.QUERIES, triplescore.__file__)"
    site = {"PYTHONPATH": str(tmp_path / "site")}
    assert run([sys.executable, "-c", code], tmp_path, **site).count(site["PYTHONPATH"]) == 2
    scores = run(["bash", "-ec", "kb load --sample && kb score"], tmp_path, **site)
    assert "Albert Einstein\tPhysicist\t7\n" in scores
    assert (tmp_path / "site/triplescore/web/static/index.html").exists()
