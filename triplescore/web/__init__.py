"""`kb serve`: a SPARQL endpoint, a JSON API and a page, all read-only."""
