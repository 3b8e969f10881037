"""Objects from mesh files: in metres, upright along +z, with the base on the origin."""

import hashlib
from functools import cache
from pathlib import Path

import coacd
import numpy as np
import platformdirs
import trimesh

from appliance.errors import InputError, describe
from appliance.geometry import Points
from train_sim.shapes.solids import Solid

_SUFFIXES = (".stl", ".obj", ".ply", ".glb")
_LARGEST = 0.28  # a longer object does not fit the gazes, nor turn within the lift
_SMALLEST = 0.01


@cache
def read_solids(folder: Path) -> dict[str, Solid]:
    """Every mesh in the folder that is of a size to be handled, by name."""
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in _SUFFIXES)
    meshes = {path.stem: _read(path) for path in paths}
    solids = {
        name: Solid(np.array(mesh.vertices), np.array(mesh.faces), _convex_parts(mesh))
        for name, mesh in meshes.items()
        if _SMALLEST <= mesh.extents.max() <= _LARGEST
    }
    if not solids:
        raise InputError(f"{folder}: no {', '.join(_SUFFIXES)} mesh of {_SMALLEST} to {_LARGEST} m")
    return solids


def _read(path: Path) -> trimesh.Trimesh:
    try:
        mesh = trimesh.load_mesh(path)
    except Exception as error:  # each of trimesh's parsers fails in its own way
        raise InputError(f"{path}: {describe(error)}") from error
    if mesh.is_empty:
        raise InputError(f"{path}: the mesh has no faces")
    return mesh


def _convex_parts(mesh: trimesh.Trimesh) -> tuple[Points, ...]:
    """Decomposing takes many seconds a mesh, so the result is kept in the user's cache."""
    digest = hashlib.sha256(mesh.vertices.tobytes() + mesh.faces.tobytes()).hexdigest()
    cached = platformdirs.user_cache_path("gazepick", ensure_exists=True) / f"parts-{digest[:24]}.npz"
    if not cached.exists():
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
