"""Measures calibration and the noticing of bumps, on the virtual cell's rig without its sockets.

python -m tests.appliance.calibration.survey accuracy | bumps | stacking
"""

import sys
from collections import Counter, defaultdict
from math import degrees, radians
from pathlib import Path
from time import perf_counter

import numpy as np

from appliance.calibration.board import sight
from appliance.calibration.drift import drift_of
from appliance.calibration.hand_eye import solve
from appliance.calibration.procedure import calibrate, calibration_of, with_tables
from appliance.calibration.tour import board_tour
from appliance.calibration.verdict import Refused, judge_fit
from appliance.config import CellConfig, read_settings
from appliance.cycle.look import Look
from appliance.geometry import angle_between, from_pose, invert, rigid, turn_about_z
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.motion.kinematics import forward
from appliance.motion.views import view_joints
from appliance.perception.depth import DepthImage, View
from tests.cell_support import plugged_in
from train_sim.cell.cameras import SERIAL, random_bump
from train_sim.cell.rehearsal import as_built, as_printed, write_settings
from train_sim.cell.service import Service, free_port
from train_sim.cell.trial import observe
from train_sim.scenes import dump
from train_sim.task_file import load_task

PRESETS = Path(__file__).parents[3] / "firmware_config" / "cameras"
# The emulated controller knows its arm exactly. A real one does not: standard deviations along each axis.
POSE_ERROR = np.repeat([0.0002, radians(0.02)], 3)


class Agreeable:
    def __init__(self):
        self.told = []

    def tell(self, news):
        self.told.append(news)

    confirm = tell


def preset(camera):
    config = read_settings(PRESETS / f"{camera.lower()}.toml")
    return config.with_camera_at(config.camera.rough_pose or config.robot.camera_pose)


def stand(rig, joints, rng, pose_error=POSE_ERROR):
    """base_from_flange, as the controller reports it."""
    rig.controller.joints = joints
    rig.bump_camera(np.eye(4))
    return forward(rig.controller.dh, joints) @ from_pose(rng.normal(0, pose_error))


def image_of(rig, width):
    return DepthImage(rig.depth(width), rig.model.sensor(rig.sensor, width).intrinsics)


def sightings_of(rig, config, rng, pose_error=POSE_ERROR):
    found = []
    for leg in board_tour(config.robot, HAND, config.workspace)[:-1]:
        flange = stand(rig, leg[-1].joints, rng, pose_error)
        found.append(sight(rig.infrared(848, False), image_of(rig, 848), flange))
    return [each for each in found if each]


def looks_of(rig, config, rng, width=424):
    looks = []
    for joints in view_joints(config.robot, HAND, config.workspace):
        camera = stand(rig, joints, rng) @ config.robot.flange_from_camera
        looks.append(Look(View(config.calibration.corrected(image_of(rig, width)), camera), joints))
    return looks


def calibrated(seed, config=None, camera="D435", width=424):
    """A rig as built, and the settings that calibrating it gives."""
    config, rng = config or CellConfig(), np.random.default_rng(seed)
    rig = as_built(seed, config.robot, camera)._rig
    rig.lay_out([], as_printed(rng))
    fit, quality = solve(sightings_of(rig, config, rng))
    judge_fit(quality, fit.inverse_depth_bias)
    config = config.calibrated(calibration_of(fit, quality, SERIAL))
    return rig, config.calibrated(
        with_tables(config.calibration, looks_of(rig, config, rng, width), config, HAND)
    )


def error_of(rig, calibration):
    """In millimetres and degrees."""
    true, found = rig.robot.flange_from_camera, from_pose(calibration.camera_pose)
    return 1000 * np.linalg.norm((true - found)[:3, 3]), degrees(angle_between(true, found))


def share_of_limit(rig, config, bump, rng, width=424, times=None):
    mounted = rig.robot
    rig.bump_camera(bump)
    looks = looks_of(rig, config, rng, width)
    rig.robot = mounted
    clouds, began = [look.points(config.robot, HAND) for look in looks], perf_counter()
    drift = drift_of([look.view for look in looks], clouds, config.calibration, config.workspace)
    if times is not None:
        times.append(perf_counter() - began)
    return drift.share_of_limit(config.camera)


def axis_bump(axis, sign):
    return from_pose(sign * np.eye(6)[axis] * np.repeat([0.005, radians(1)], 3))


def blind_bump(config):
    """One degree about the vertical midway between the views, which turns both of their clouds alike."""
    views = view_joints(config.robot, HAND, config.workspace)
    cameras = [forward(config.robot.dh, joints) @ config.robot.flange_from_camera for joints in views]
    camera_from_axis = invert(cameras[0]) @ rigid(position=np.mean(cameras, axis=0)[:3, 3])
    return camera_from_axis @ turn_about_z(radians(1)) @ invert(camera_from_axis)


def accuracy():
    for camera, seeds in (("D435", 20), ("D405", 5), ("D415", 5), ("D455", 5)):
        rows = []
        for seed in range(seeds):
            try:
                rig, config = calibrated(seed, preset(camera), camera, 848)
            except Refused as refusal:
                print(camera, seed, refusal)
                continue
            quality = config.calibration.quality
            rows.append((*error_of(rig, config.calibration), 1000 * quality.sideways_error, quality.views))
        print(
            camera,
            len(rows),
            "mm, degrees, left out, views:",
            *np.percentile(rows, [50, 100], axis=0).round(3),
        )


def bumps(camera="D435", width="424", scenes="60"):
    rng, shares, times, width = np.random.default_rng(1), defaultdict(list), [], int(width)
    cells = [calibrated(seed, preset(camera), camera, width) for seed in range(10, 20)]
    tasks = [load_task(name) for name in ("blocks", "mugs", "bottles")]
    for scene in range(int(scenes)):
        rig, config = cells[scene % len(cells)]
        rig.lay_out(dump(tasks[scene % len(tasks)], rng))
        trials = [("none", np.eye(4))] * 5 + [
            *(
                (name, axis_bump(axis, rng.choice([-1, 1])))
                for axis, name in enumerate(["x", "y", "z", "rx", "ry", "rz"])
            ),
            ("any 5 mm", random_bump(rng, turn=0)),
            ("any 1 degree", random_bump(rng, shift=0)),
            ("both", random_bump(rng)),
            ("blind", blind_bump(config)),
            ("x, 30 mm", from_pose((0.03, 0, 0, 0, 0, 0))),
            ("any 30 mm", random_bump(rng, 0.03, 0)),
            ("any 5 degrees", random_bump(rng, 0, radians(5))),
        ]
        for name, bump in trials:
            shares[name].append(share_of_limit(rig, config, bump, rng, width, times))
    for name, each in shares.items():
        over = f"{np.sum(np.greater(each, 1))} of {len(each)} over the limit"
        spread = np.percentile(each, [0, 50, 100], method="nearest").round(2)
        print(f"{name:13} {over}; least, median, most: {spread}")
    print("median and 99th percentile, ms:", (1000 * np.percentile(times, [50, 99])).round(1))


def stacking(scenes="40"):
    """Through the sockets: `calibrate`, then the same scenes by its result and by the truth."""
    task = load_task("blocks")
    with plugged_in(as_built(0)) as cell:
        cell.restock([], as_printed(np.random.default_rng(0)))
        measured = calibrate(read_settings(Path(write_settings(cell, free_port()))), Agreeable())
        print("mm, degrees:", cell.call(lambda rig: error_of(rig, measured)))
        for name, calibration in (("measured", measured), ("true", cell.true_calibration())):
            endings = Counter()
            with Service(
                cell.config(free_port()).calibrated(calibration), cell.feed.environment()
            ) as service:
                for scene in range(int(scenes)):
                    cell.restock(things := dump(task, np.random.default_rng([7, scene])))
                    report = service.pick_place(task="blocks", request_id=f"{name}-{scene}")
                    outcome = observe(cell, task, things, report)
                    endings[outcome.verdict, outcome.reason, outcome.contacts] += 1
            print(
                name,
                dict(endings),
                "second looks:",
                service.log_file.read_text().count('"message": "drift"'),
                flush=True,
            )


if __name__ == "__main__":
    np.set_printoptions(suppress=True)
    {"accuracy": accuracy, "bumps": bumps, "stacking": stacking}[sys.argv[1]](*sys.argv[2:])
