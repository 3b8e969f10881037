"""How long the arm takes for a route."""

from itertools import pairwise
from math import sqrt

import numpy as np

from appliance.devices.settings import Speeds
from appliance.motion.route import Move, Route


def duration(route: Route, speeds: Speeds) -> float:
    """In seconds, without the fingers. The arm stops after each move."""
    return sum(_of_move(before, move, speeds) for before, move in pairwise([route.start, *route.moves]))


def _of_move(before: Move, move: Move, speeds: Speeds) -> float:
    if move.straight:
        length = np.linalg.norm((move.base_from_tcp - before.base_from_tcp)[:3, 3])
        return _trapezoid(float(length), speeds.straight, speeds.straight_acceleration)
    turn = np.abs(move.joints - before.joints).max()
    return _trapezoid(float(turn), speeds.joint, speeds.joint_acceleration)


def _trapezoid(length: float, speed: float, acceleration: float) -> float:
    peak = min(speed, sqrt(length * acceleration))
    return length / peak + peak / acceleration if peak else 0.0
