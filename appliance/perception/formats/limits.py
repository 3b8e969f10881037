"""How much a file may hold. Readers ask before they allocate, because a header can claim anything."""

MOST_BYTES = 500_000_000
MOST_POINTS = 10_000_000


class UnusableError(Exception):
    """A file that may well be whole, but cannot be planned on. The message leaves out its name."""


def check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise UnusableError(f"{count:,} bytes are more than the limit of {MOST_BYTES:,}")


def check_points(count: int) -> None:
    if count > MOST_POINTS:
        raise UnusableError(f"{count:,} points are more than the limit of {MOST_POINTS:,}")
