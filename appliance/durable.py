"""Files that outlast a kill or a power cut."""

import os
from pathlib import Path


def write_durably(path: Path, content: bytes) -> None:
    """In one step, so that the old content is left or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.partial")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file)
    draft.replace(path)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
