"""How often the look after a place is wrong.

    python -m tests.appliance.cycle.evidence_survey [SCENES] [MESHES]

Each scene has its object put down rightly, and wrongly in several ways, among neighbours and with a plan
that is a little off. MESHES is a folder with `mugs` and `bottles`, in place of procedural shapes.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from appliance.config import SearchSettings
from appliance.cycle.evidence import judge_place
from appliance.cycle.look import Look
from appliance.cycle.posture import postures_of
from appliance.geometry import from_pose, rigid, transform_points, turn_about_z
from appliance.hand import ROBOTIQ_2F85
from appliance.load import Load
from appliance.motion.kinematics import forward
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints
from appliance.perception.depth import View
from appliance.perception.scene import Scene, scene_in_base
from appliance.perception.table import WORKSPACE
from appliance.placing import most_lean
from appliance.plan import Plan
from train_sim.sensor import Sensor
from train_sim.shapes.families import make, weigh
from train_sim.shapes.meshes import read_solids
from train_sim.shapes.shape import Thing

SUPPORTS = {"mugs": None, "bottles": "coaster", "blocks": "block"}
WRONG = {
    "mugs": ("upside down", "lying", "tilted"),
    "bottles": ("upside down", "lying", "tilted", "partly off", "beside", "support gone"),
    "blocks": ("tilted", "leaning", "beside"),
}
ROBOT, SENSOR = RobotSettings(), Sensor(scale=0.5)


@cache
def views():
    return view_joints(ROBOT, ROBOTIQ_2F85, WORKSPACE)


def looks_at(things, rng):
    """Each camera is believed to be a little off its true pose."""
    looks = []
    for joints in rng.permutation(views()):
        camera = forward(ROBOT.dh, joints) @ ROBOT.flange_from_camera
        error = from_pose(rng.normal(size=6) * np.repeat([SENSOR.shift, SENSOR.twist], 3) / 2)
        looks.append(Look(View(SENSOR.capture(things, camera, rng), camera @ error), joints, 0.089))
    return looks


def scene_of(looks):
    return scene_in_base(np.concatenate([look.view.points() for look in looks]))


def resting(shape, at, tilt, rng, level=0.0, towards=None):
    """With its middle over `at`, or, if it is only tilted, its base."""
    heading, spin = rng.uniform(0, 2 * np.pi, 2)
    turn = turn_about_z(heading if towards is None else towards) @ from_pose((0, 0, 0, 0, tilt, 0))
    if shape.kind == "bottle" and abs(tilt - np.pi / 2) < 0.1:
        spin = np.pi / 2  # on its broad side
    turn = turn @ turn_about_z(spin)
    lowest = transform_points(turn, shape.vertices)[:, 2].min()
    middle = turn[:2, 2] * shape.centre[2] * (tilt > 1)
    return Thing(shape, rigid(position=(*(at - middle), level - lowest)) @ turn)


@dataclass
class Placing:
    task: str
    plan: Plan
    before: Scene
    moved: Thing
    support: list[Thing]
    others: list[Thing]
    spot: np.ndarray

    @classmethod
    def random(cls, task, rng, meshes=None):
        def shape():
            if not meshes:
                return make(task[:-1], rng)
            solids = list(read_solids(meshes).values())
            return weigh(task[:-1], solids[rng.integers(len(solids))], rng)

        def clear_of(things, radius):
            for _ in range(200):
                at = rng.uniform(WORKSPACE.min[:2], WORKSPACE.max[:2]) * 0.84 + WORKSPACE.centre[:2] * 0.16
                if all(np.hypot(*(at - each.centre[:2])) > radius + each.shape.radius for each in things):
                    break
            return at

        spot = clear_of([], 0)
        support = [resting(make(kind, rng), spot, 0, rng) for kind in filter(None, [SUPPORTS[task]])]
        level = support[0].top if support else 0.0
        moved = resting(shape(), spot, 0, rng, level)
        others = []
        for each in (moved.shape, shape(), shape()):
            at = clear_of([moved, *support, *others], each.radius)
            others.append(resting(each, at, rng.choice([0, np.pi / 2]), rng))
        stance = moved.upright()
        radius, height = np.array([stance.radius, stance.height]) * rng.normal(1, 0.025, 2)
        lean = rng.uniform(0, most_lean(radius, height))
        place = from_pose((*rng.normal((*spot, level + 0.003), (0.003, 0.003, 0.001)), lean, 0, 0))
        plan = Plan(others[0].pose, place, 0.085, 0.05, Load(np.eye(4), radius, height), 1, 1, None, ())
        return cls(task, plan, scene_of(looks_at(support + others, rng)), moved, support, others[1:], spot)

    def ending(self, how, rng):
        shape, level, load = self.moved.shape, self.moved.bottom, self.plan.load
        heading = rng.uniform(0, 2 * np.pi)
        away = np.array([np.cos(heading), np.sin(heading)])
        edge = self.support[0].shape.radius if self.support else 0.0
        at, tilt, level = {
            "upright": (rng.normal(self.spot, 0.003), 0, level),
            "upside down": (self.spot, np.pi, level),
            "lying": (
                self.spot + away * rng.uniform(0, load.height),
                np.pi / 2,
                level * (self.task != "mugs"),
            ),
            "tilted": (self.spot, np.radians(rng.uniform(12, 30)), level),
            "leaning": (self.spot, np.radians(rng.uniform(6, 10)), level),
            "partly off": (self.spot + away * edge, np.arctan2(level, load.radius), 0.0),
            "beside": (self.spot + away * (edge + load.radius), 0, 0.0),
            "support gone": (self.spot, 0, 0.0),
        }[how]
        support = [] if how == "support gone" else self.support
        return looks_at([resting(shape, at, tilt, rng, level, heading), *support, *self.others], rng)

    def verdict(self, looks):
        """As the cycle asks: the miss, and how many of the looks it took."""
        postures = postures_of(self.task, SearchSettings())
        if judge_place(self.plan, self.before, looks[:1], postures) is None:
            return None, 1
        return judge_place(self.plan, self.before, looks, postures), 2


def main(scenes=100, meshes=None):
    for task, wrong in WRONG.items():
        rng, passed, second_looks = np.random.default_rng(1), Counter(), 0
        folder = Path(meshes, task) if meshes and task != "blocks" else None
        for _ in range(int(scenes)):
            placing = Placing.random(task, rng, folder)
            for how in ("upright", *wrong):
                miss, looks = placing.verdict(placing.ending(how, rng))
                passed[how] += miss is None
                second_looks += how == "upright" and looks > 1
        print(f"{task}: of {scenes}, passed {dict(passed)}. {second_looks} upright took a second look")


if __name__ == "__main__":
    main(*sys.argv[1:])
