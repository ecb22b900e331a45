def is_indexed(base):
    return base.revision.databases.is_built


def test_the_first_query_builds_the_index_and_loads_then_keep_it(make_base):
    base = make_base({"g.nt": "<urn:a> <urn:b> <urn:c> .\n" * 2, "job.kb": "Ann\tPoet\n"})
    assert base.info()["triples"] == 4
    base.export(base.path.parent / "out.nt")
    assert not is_indexed(base)
    assert len(base.graph) == 4
    (more := base.path.parent / "more.nt").write_text("<urn:a> <urn:b> <urn:d> .")
    base.load(more)
    assert is_indexed(base)
    assert base.query("ASK { <urn:a> <urn:b> <urn:d> }").askAnswer
