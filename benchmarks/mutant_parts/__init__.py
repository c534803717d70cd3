"""Making mutants of the trusted code, and running tests against them."""
