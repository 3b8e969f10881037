"""A page's files, served from memory."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from starlette.routing import Route

PAGE = Path(__file__).parent / "page"


def serve_files(app: FastAPI, *files: Path) -> set[str]:
    """index.html is `/`, and the others are under `/page/`. Answers with those paths."""
    paths = {"/" if file.name == "index.html" else f"/page/{file.name}": file for file in files}
    for path, file in paths.items():
        answer = Response(file.read_bytes(), media_type=mimetypes.guess_type(file)[0])
        app.router.routes.append(Route(path, answer, methods=["GET"], include_in_schema=False))
    return set(paths)
