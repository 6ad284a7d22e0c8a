"""The `cmcs` command."""

import typer

from cmcs.cli.run import run
from cmcs.cli.score import score
from cmcs.cli.study import export, plan, status
from cmcs.errors import exit_on_error

app = typer.Typer(
    help="Reproduce the CMCS paper, and score disentangled codes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(context_settings={"ignore_unknown_options": True})(run)
for command in (plan, status, export, score):
    app.command()(command)


def main() -> None:
    with exit_on_error():
        app()
