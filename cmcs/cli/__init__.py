"""The `cmcs` command."""

import typer

from cmcs.errors import exit_on_error

app = typer.Typer(
    help="Reproduce the CMCS paper, and score disentangled codes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback()
def _commands() -> None:
    """Reproduce the CMCS paper, and score disentangled codes."""


def main() -> None:
    with exit_on_error():
        app()
