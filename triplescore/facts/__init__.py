"""Is a fact true? One recipe, fitted to each relation from the graph's own facts.

`traits` are what entity queries and text say of an entity. `associations` relate them to values,
`links` weigh the pair queries, and `ends` say whether each node is of the right kind. `model` joins
these signals into a probability, learned from `examples` in which a fact is hidden.
"""
