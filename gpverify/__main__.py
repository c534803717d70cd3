"""`python -m gpverify` is the `gpverify` command."""

from gpverify.cli.commands import app

app(prog_name="gpverify")
