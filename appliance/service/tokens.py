"""The two bearer tokens."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from appliance.errors import InputError, describe


@dataclass(frozen=True)
class Tokens:
    controller: str = field(repr=False)
    operator: str = field(repr=False)  # may do everything

    @classmethod
    def load(cls, directory: Path) -> "Tokens":
        """From the environment, or else from files that the first start makes."""
        tokens = cls(
            _token("GAZEPICK_TOKEN", directory / "token"),
            _token("GAZEPICK_OPERATOR_TOKEN", directory / "operator-token"),
        )
        if tokens.controller == tokens.operator:
            raise InputError("the two tokens are the same, so the cell controller could reset its own faults")
        return tokens

    def role(self, authorization: str) -> str | None:
        scheme, _, offered = authorization.partition(" ")
        for role, token in (("operator", self.operator), ("controller", self.controller)):
            if scheme.lower() == "bearer" and secrets.compare_digest(offered.encode(), token.encode()):
                return role
        return None


def _token(variable: str, path: Path) -> str:
    if token := os.environ.get(variable, "").strip():
        return token
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(f"{secrets.token_urlsafe(24)}\n")
        return path.read_text().strip()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from error
