"""The `gpverify` command."""
