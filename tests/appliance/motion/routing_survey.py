"""Random picks and places among cylinders. Run it to see how many the router finds a way for, and how fast.

python -m tests.appliance.motion.routing_survey
"""

import time
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from appliance.geometry import Transform, from_pose, invert, rigid, turn_about_z
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.load import Load
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints
from appliance.perception.scene import Scene, scene_in_base
from appliance.perception.table import WORKSPACE

OPENING = 0.08


class Post(NamedTuple):
    x: float
    y: float
    radius: float
    height: float


class Job(NamedTuple):
    scene: Scene
    bystanders: list[Post]
    pick: Transform
    places: Transform
    load: Load


def hand_at(x, y, z, tilt=0.0, heading=0.0):
    """Tilted from straight down, with the fingers level, pointing along `heading` from +x."""
    return (
        rigid(position=(x, y, z))
        @ turn_about_z(heading + np.pi / 2)
        @ from_pose([0, 0, 0, np.pi - tilt, 0, 0])
    )


def standing_at(base_from_tcp, radius, height):
    """A load that stands on the table under the hand, and that place at twelve turns about gravity."""
    base_from_object = rigid(position=(*base_from_tcp[:2, 3], 0.002))
    load = Load(invert(base_from_tcp) @ base_from_object, radius, height)
    return base_from_object @ turn_about_z(np.arange(12) * np.pi / 6) @ invert(load.tcp_from_object), load


def scene_of(posts, hole=None):
    x, y = np.mgrid[0.15:0.85:0.005, -0.35:0.35:0.005].reshape(2, -1)
    seen = np.ones(len(x), bool)
    for post in [*posts, hole] if hole else posts:
        seen &= np.hypot(x - post.x, y - post.y) > post.radius
    cloud = [np.column_stack([x, y, np.zeros_like(x)])[seen]]
    for post in posts:
        # The side is a ring at each height, and the top is rings that shrink.
        along, angle = np.mgrid[0 : post.height + post.radius : 0.004, 0 : 2 * np.pi : 0.1].reshape(2, -1)
        radius = post.radius - np.maximum(along - post.height, 0)
        ring = post.x + radius * np.cos(angle), post.y + radius * np.sin(angle)
        cloud.append(np.column_stack([*ring, np.minimum(along, post.height)]))
    return scene_in_base(np.vstack(cloud))


def random_job(rng):
    """Any heading, 5 to 10 cm up, all over the workspace. Most picks are tilted 30 to 90 degrees."""
    while True:
        pick_at, place_at, *others = rng.uniform((0.29, -0.21), (0.71, 0.21), (6, 2))
        if np.linalg.norm(pick_at - place_at) < 0.12:
            continue
        pick_z, place_z = rng.uniform(0.05, 0.1, 2)
        tilt = np.radians(rng.uniform(30, 90) if rng.random() < 0.7 else rng.uniform(0, 30))
        pick = hand_at(*pick_at, pick_z, tilt, rng.uniform(0, 2 * np.pi))
        place = hand_at(*place_at, place_z, rng.uniform(0, np.pi / 2)) @ turn_about_z(np.pi * rng.integers(2))
        places, load = standing_at(place, rng.uniform(0.03, 0.06), place_z + rng.uniform(0.01, 0.08))
        bystanders = [Post(*at, rng.uniform(0.03, 0.045), rng.uniform(0.06, 0.2)) for at in others]
        bystanders = [post for post in bystanders if not _is_in_the_way(post, pick)]
        posts = [Post(*pick_at, 0.03, pick_z + 0.02), *bystanders]
        places = [each for each in places if not any(_is_in_the_way(post, each) for post in posts)]
        if places:
            return Job(scene_of(posts), bystanders, pick, np.array(places), load)


def _is_in_the_way(post, base_from_tcp):
    """Of the hand alone, which the planner checks before it asks for a route."""
    spine = base_from_tcp[:3, 3] - np.linspace(-0.02, 0.25, 14)[:, None] * base_from_tcp[:3, 2]
    near = np.hypot(spine[:, 0] - post.x, spine[:, 1] - post.y) < post.radius + 0.08
    return np.any(near & (spine[:, 2] < post.height + 0.04))


def main():
    rng = np.random.default_rng(1)
    jobs = [random_job(rng) for _ in range(500)]
    grasps = np.array([job.pick for job in jobs[:60]])
    for model in ("ur5", "ur5e"):
        robot = RobotSettings(model=model)
        start = view_joints(robot, HAND, WORKSPACE)[1]
        outcomes, moves, seconds = Counter(), Counter(), defaultdict(list)
        for job in jobs:
            _ = job.scene.room, job.scene.inside, job.scene.cell_centres  # the planner has these already
            began = time.thread_time()
            router = Router(robot, HAND, job.scene, WORKSPACE)
            built = time.thread_time()
            router.can_grasp(grasps)
            filtered = time.thread_time()
            route = router.route(start, job.pick, OPENING, job.places, job.load)
            seconds["route found" if route else "route refused"].append(time.thread_time() - filtered)
            seconds["Router()"].append(built - began)
            seconds["can_grasp of 60"].append(filtered - built)
            if route:
                moves[len(route.moves)] += 1
            passed = router.can_grasp(job.pick[None])[0]
            outcomes["routed" if route else next(iter(router.refusals)) if passed else "can_grasp"] += 1
        print(model, dict(outcomes), "moves:", dict(sorted(moves.items())))
        for name, times in seconds.items():
            median, worst = np.percentile(times, [50, 99]) * 1e3
            print(f"  {name:16} median {median:.2f} ms, 99th percentile {worst:.2f} ms")


if __name__ == "__main__":
    main()
