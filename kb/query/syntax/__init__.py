"""The text of a query: its tokens, roles, terms and the queries that it uses."""
