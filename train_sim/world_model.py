"""The MuJoCo model of a table, the things on it and a hand."""

from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from appliance.geometry import Array, Transform
from appliance.hand import Hand
from appliance.settings import Box
from train_sim.shapes.shape import Thing

TIMESTEP = 0.002
FINGER_STIFFNESS = 20_000.0  # N/m

# Collision groups, as bits.
_FIXED, _THING, _HAND = 1, 2, 4
_STIFF = {"solref": (2 * TIMESTEP, 1.0), "solimp": (0.98, 0.998, 0.001, 0.5, 2.0)}
_SLIDE, _BOX = mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtGeom.mjGEOM_BOX


def build(
    things: Sequence[Thing],
    hand: Hand | None,
    obstacles: Sequence[Box],
    pad_friction: float,
) -> mujoco.MjSpec:
    """Bodies are named `thing0`..., `hand`, `finger0`, `finger1` and `target`."""
    spec = mujoco.MjSpec()
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Soft friction creeps. At the usual ratio of 10, a quarter of the torque that the pads can bear
    # turns an object by 20 degrees a second. The limit at which it slips does not depend on the ratio.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 100
    spec.option.tolerance = 1e-6
    spec.default.geom.solref = (0.006, 1.0)
    spec.default.geom.solimp = (0.95, 0.99, 0.001, 0.5, 2.0)

    fixed = {"contype": _FIXED, "conaffinity": 0, "friction": (0.4, 0.0, 0.0)}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **fixed)
    for obstacle in obstacles:
        spec.worldbody.add_geom(type=_BOX, pos=obstacle.centre, size=obstacle.size / 2, **fixed)
    for index, thing in enumerate(things):
        _add_thing(spec, f"thing{index}", thing)
    if hand:
        _add_hand(spec, hand, pad_friction)
    return spec


def quaternion(transform: Transform) -> Array:
    """MuJoCo's order: w, x, y, z."""
    return Rotation.from_matrix(transform[..., :3, :3]).as_quat()[..., [3, 0, 1, 2]]


def _add_thing(spec: mujoco.MjSpec, name: str, thing: Thing) -> None:
    shape = thing.shape
    squares = np.ptp(shape.vertices, axis=0) ** 2
    body = spec.worldbody.add_body(
        name=name,
        pos=thing.pose[:3, 3],
        quat=quaternion(thing.pose),
        explicitinertial=True,
        mass=shape.mass,
        ipos=shape.centre_of_mass,
        inertia=shape.mass * (squares.sum() - squares) / 12,
    )
    body.add_freejoint()
    for index, corners in enumerate(shape.parts):
        spec.add_mesh(name=f"{name}.{index}", uservert=corners.ravel())
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=f"{name}.{index}",
            contype=_THING,
            conaffinity=_FIXED | _THING,
            friction=(shape.friction, 0.0, 0.0),
        )


def _add_hand(spec: mujoco.MjSpec, hand: Hand, pad_friction: float) -> None:
    """A free body welded to a target, as a stiff arm would hold it."""
    spec.worldbody.add_body(name="target", mocap=True, pos=(0, 0, 1))
    palm = spec.worldbody.add_body(
        name="hand",
        pos=(0, 0, 1),
        explicitinertial=True,
        mass=2.0,
        ipos=(0, 0, 0),
        inertia=(0.05, 0.05, 0.05),
        gravcomp=1,
    )
    palm.add_freejoint()
    weld = spec.add_equality(
        type=mujoco.mjtEq.mjEQ_WELD,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1="target",
        name2="hand",
        solref=(3 * TIMESTEP, 1.0),
        solimp=(0.5, 0.5, 0.001, 0.5, 2.0),  # it gives by a millimetre under about 100 N
    )
    weld.data[:11] = 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1  # no anchor, no offset, full torque
    for side, sign in enumerate((1, -1)):
        for box in hand.body:
            _add_box(palm, box, sign, 0.3)
        finger = palm.add_body(name=f"finger{side}", gravcomp=1)
        _add_box(finger, hand.pad, sign, pad_friction)
        for box in hand.finger:
            _add_box(finger, box, sign, 0.3)
        _add_drive(spec, finger, hand, side, sign)
    _couple(spec, "close1", "close0", (0, 1, 0, 0, 0))


def _add_box(body: mujoco.MjsBody, box: Box, sign: int, friction: float) -> None:
    body.add_geom(
        type=_BOX,
        pos=box.centre * (sign, 1, 1),
        size=box.size / 2,
        contype=_HAND,
        conaffinity=_FIXED | _THING,
        priority=1,
        condim=4,
        friction=(friction, 0.002 * friction, 0.0),  # a rubber pad's point of contact is a small patch
        **_STIFF,
    )


def _add_drive(spec: mujoco.MjSpec, finger: mujoco.MjsBody, hand: Hand, side: int, sign: int) -> None:
    """The finger slides inwards, and the linkage carries it forward as it goes."""
    finger.add_joint(
        name=f"close{side}",
        type=_SLIDE,
        axis=(-sign, 0, 0),
        range=(0, hand.stroke / 2),
        armature=0.5,
        solref_limit=_STIFF["solref"],
        solimp_limit=_STIFF["solimp"],
    )
    finger.add_joint(name=f"advance{side}", type=_SLIDE, axis=(0, 0, 1), armature=0.1)
    travel = np.linspace(0, hand.stroke / 2, 20)
    curve = np.polynomial.polynomial.polyfit(travel, hand.advance_at(hand.stroke - 2 * travel), [1, 2, 3])
    _couple(spec, f"advance{side}", f"close{side}", (*curve, 0))
    drive = spec.add_actuator(target=f"close{side}", trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=(-1, 1))
    drive.set_to_position(kp=FINGER_STIFFNESS, kv=150)


def _couple(spec: mujoco.MjSpec, follower: str, leader: str, polynomial: Sequence[float]) -> None:
    coupling = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=leader, **_STIFF)
    coupling.data[:5] = polynomial
