"""Solids from mesh files, watertight or not."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
import trimesh

from appliance.errors import InputError, describe
from appliance.geometry import Points
from train_sim.shapes.solids import Solid

SUFFIXES = (".stl", ".obj", ".ply", ".glb")
SMALLEST, LARGEST = 0.01, 0.28  # a longer object does not fit the gazes, nor turn within the lift
_MOST_BYTES = 100_000_000


@cache
def read_solids(folder: Path) -> dict[str, Solid]:
    """Those that are of a size to be handled, by name. They are in metres, and stand on the origin."""
    meshes = {path.stem: read_mesh(path) for path in mesh_files(folder)}
    solids = {
        name: solid_of(mesh) for name, mesh in meshes.items() if SMALLEST <= mesh.extents.max() <= LARGEST
    }
    if not solids:
        raise InputError(f"{folder}: no mesh of {SMALLEST} to {LARGEST} m")
    return solids


def mesh_files(folder: Path) -> list[Path]:
    """Hidden files are left out: macOS puts a `._NAME` beside each file that it copies."""
    if paths := sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES):
        return paths
    raise InputError(f"{folder}: not a folder with {', '.join(SUFFIXES)} files")


def read_mesh(path: Path) -> trimesh.Trimesh:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"a mesh may have {_MOST_BYTES // 10**6} MB at most")
        mesh = trimesh.load_mesh(path, process=False)  # which would silently drop what is not a number
    except Exception as error:  # each of trimesh's parsers fails in its own way
        raise InputError(f"{path}: cannot read the mesh: {describe(error)}") from error
    if not np.isfinite(mesh.vertices).all():
        raise InputError(f"{path}: some of the mesh's vertices are not numbers")
    mesh.process()
    if mesh.is_empty or not mesh.area > 0:
        raise InputError(f"{path}: the mesh has no faces")
    return mesh


def solid_of(mesh: trimesh.Trimesh) -> Solid:
    bodies = mesh.split(only_watertight=False, repair=False)
    if all(body.is_watertight and body.is_convex for body in bodies):
        parts = tuple(np.array(body.vertices) for body in bodies)
    else:
        parts = _convex_parts(mesh)
    return Solid(np.array(mesh.vertices), np.array(mesh.faces), parts)


def _convex_parts(mesh: trimesh.Trimesh) -> tuple[Points, ...]:
    """Decomposing takes many seconds a mesh, so the result is kept in the user's cache."""
    digest = hashlib.sha256(mesh.vertices.tobytes() + mesh.faces.tobytes()).hexdigest()
    cached = platformdirs.user_cache_path("gazepick", ensure_exists=True) / f"parts-{digest[:24]}.npz"
    if not cached.exists():
        import coacd  # not before NumPy and SciPy, or onnxruntime crashes as it loads

        coacd.set_log_level("error")
        pieces = coacd.run_coacd(
            coacd.Mesh(mesh.vertices, mesh.faces),
            threshold=0.04,
            preprocess_resolution=100,
            mcts_nodes=10,
            mcts_iterations=40,
            mcts_max_depth=2,
        )
        partial = cached.with_suffix(".partial.npz")
        np.savez(partial, *(vertices for vertices, _ in pieces))
        partial.replace(cached)
    with np.load(cached) as parts:
        return tuple(parts.values())
