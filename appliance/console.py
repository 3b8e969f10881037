"""What the three commands share."""

import sys

import typer

from appliance.errors import InputError


def new_app(description: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help=description)(lambda: None)  # keeps a lone command a subcommand
    return app


def run(app: typer.Typer, extras: dict[str, str] | None = None) -> None:
    """`extras` names the extra that brings each optional package."""
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if not extras or error.name not in extras:
            raise
        sys.exit(f"error: this needs {error.name}: install gazepick with its `{extras[error.name]}` extra")
