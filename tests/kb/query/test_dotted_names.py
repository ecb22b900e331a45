"""Oxigraph's own parser rejects a prefixed name with two dots, as nearly all of Freebase's have."""

QUERY = 'SELECT ?x { ?e ns:people.person.gender ?x. FILTER(STR(?x) != "ns:a.b.c") }'


def test_freebase_predicates_can_be_written_with_their_prefix(sample_base):
    assert len(set(sample_base.query(QUERY))) == 2
    assert len(set(sample_base.graph.query(QUERY))) == 2
