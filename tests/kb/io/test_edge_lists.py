import gzip
import json

import pytest

from kb import InputError, KnowledgeBase

EDGES = [("Ann", "plays", "guitar"), ("Ann", "job", "Musician"), ("Bo Lind", "job", "Poet")]


def lines(separator, rows=EDGES, end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def edges_of(base):
    revision = base.revision
    return sorted(
        (head, revision.relations.title(relation), tail)
        for relation in revision.relations.between_nodes()
        for head, tail in map(revision.names.labels, revision.relations.graph_pairs(relation))
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.tsv", lines("\t")),
        ("train.txt", lines("\t", end="\r\n")),
        ("train.tsv.gz", gzip.compress(lines("\t").encode())),
        ("graph.csv", "\ufeffSubject;Predicate;Object\n\n" + lines(";")),
        (
            "graph.csv",
            "My graph\nsource,target,type\n" + lines(",", [(h, t, r) for h, r, t in EDGES]),
        ),
        ("graph.edges", lines(",")),
    ],
)
def test_an_edge_list_loads_as_it_comes(make_base, name, content):
    assert edges_of(make_base({name: content})) == sorted(EDGES)


def test_spaces_separate_names_that_have_none(make_base):
    assert edges_of(make_base({"train.txt": lines(" ", EDGES[:2])})) == sorted(EDGES[:2])


@pytest.mark.parametrize(
    ("content", "options", "doubt"),
    [
        ("Ann\tPoet\t7\nBob\tCook\t3\n", {}, "human scores"),
        ("a\tb\tknows\nb\tc\tknows\nc\ta\tknows\n", {}, "head, tail and relation"),
        (lines("\t"), {"relation": "profession"}, "pairs of profession"),
        ("von\tart\tnach\n" + "".join(f"a{n}\tr\ta{n + 1}\n" for n in range(30)), {}, "a header"),
    ],
)
def test_a_table_that_could_be_something_else_is_refused(make_base, content, options, doubt):
    with pytest.raises(InputError, match=f"line 1: this could be {doubt}"):
        make_base({"table.tsv": content}, **options)


def test_text_stays_text(make_base):
    base = make_base({"job.kb": "Ann\tPoet\n", "notes.tsv": "Ann\tShe wrote verse.\t2020\n"})
    assert edges_of(base) == [("Ann", "job", "Poet")]


def test_names_join_the_nodes_of_a_graph(make_base):
    graph = '<urn:x:ann> <http://www.w3.org/2000/01/rdf-schema#label> "Ann" .'
    base = make_base({"g.nt": graph, "train.tsv": lines("\t")})
    assert base.revision.databases.store.query("ASK { <urn:x:ann> ?p ?o FILTER(isIRI(?o)) }")


def test_only_a_store_with_an_edge_list_needs_format_2(tmp_path):
    def format_after(name, content):
        (tmp_path / name).write_text(content)
        KnowledgeBase(tmp_path / "store").load(tmp_path / name)
        return json.loads((tmp_path / "store" / "store.json").read_text())["format"]

    assert format_after("job.kb", "Ann\tPoet\n") == 1
    assert format_after("train.tsv", lines("\t")) == 2


@pytest.mark.parametrize("above", ["My graph\n\n", "Band members\nExported in May\n"])
def test_a_title_needs_no_header_below_it(make_base, above):
    assert edges_of(make_base({"train.tsv": above + lines("\t")})) == sorted(EDGES)


@pytest.mark.parametrize("first", ["Ann", "Cy job Cook"])
def test_a_broken_fact_is_not_taken_for_a_title(make_base, first):
    with pytest.raises(InputError, match="line 1: the relation is missing"):
        make_base({"train.tsv": f"{first}\n" + lines("\t")})


def test_a_pasted_code_block_loads(make_base):
    assert edges_of(make_base({"g.csv": f"```csv\n{lines(',')}```\n"})) == sorted(EDGES)


def test_names_that_look_the_same_are_one_node(make_base):
    rows = [("Zoë Ball", "job", "Host"), ("Zoe\u0308\u00a0Ball", "\uff4aob", "Host")]
    base = make_base({"g.tsv": lines("\t", [*rows, ("Ann", "job", "Host")])})
    assert edges_of(base) == [("Ann", "job", "Host"), ("Zoë Ball", "job", "Host")]


@pytest.mark.parametrize(
    ("header", "missing"), [("source,target", "relation"), ("relation,tail", "head")]
)
def test_two_columns_of_an_edge_list_are_not_taken_for_text(make_base, header, missing):
    with pytest.raises(InputError, match=f"line 1: the header has no {missing} column"):
        make_base({"g.csv": f"{header}\na,b\nb,c\n"})
