"""The one kind of error that is the user's to fix."""

from pydantic import ValidationError


class InputError(Exception):
    """Bad input. The message is one line that names the cause, and is shown without a traceback."""


def describe(error: Exception) -> str:
    """What a library said of bad input, on one line."""
    if isinstance(error, ValidationError):
        return "; ".join(_problem(each["loc"], each["type"], each["msg"]) for each in error.errors())
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return " ".join(str(error).split()) or type(error).__name__


def _problem(key: tuple[int | str, ...], kind: str, message: str) -> str:
    message = "unknown key" if kind == "extra_forbidden" else message.removeprefix("Value error, ")
    return " ".join(f"{'.'.join(map(str, key))}: {message}".removeprefix(": ").split())
