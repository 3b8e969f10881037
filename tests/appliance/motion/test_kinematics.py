from math import pi

import mujoco
import numpy as np
import pytest

from appliance.geometry import angle_between, rigid
from appliance.motion.kinematics import (
    DH,
    branch_of,
    forward,
    inverse,
    inverse_near,
    jacobian,
    link_frames,
    perturbed,
    refine,
)

# The joint origins of ur_description's URDF, whose frames have nothing in common with DH's.
URDF = {
    "ur5": (0.089159, 0.13585, -0.1197, 0.425, 0.39225, 0.093, 0.09465, 0.0823),
    "ur5e": (0.1625, 0.138, -0.131, 0.425, 0.3922, 0.1263, 0.0997, 0.0996),
}
CHAIN = """<mujoco><compiler angle="radian"/><default><geom size="0.01"/></default><worldbody>
<body euler="0 0 {pi}" pos="0 0 {0}"><joint axis="0 0 1"/><geom/>
<body pos="0 {1} 0" euler="0 {half} 0"><joint axis="0 1 0"/><geom/>
<body pos="0 {2} {3}"><joint axis="0 1 0"/><geom/>
<body pos="0 0 {4}" euler="0 {half} 0"><joint axis="0 1 0"/><geom/>
<body pos="0 {5} 0"><joint axis="0 0 1"/><geom/>
<body pos="0 0 {6}"><joint axis="0 1 0"/><geom/><site pos="0 {7} 0" euler="-{half} 0 0"/>
</body></body></body></body></body></body></worldbody></mujoco>"""

each_model = pytest.mark.parametrize("model", DH)


def random_joints(count):
    return np.random.default_rng(0).uniform(-pi, pi, (count, 6))


@each_model
def test_the_flange_is_where_mujoco_puts_it_by_the_urdf(model):
    chain = mujoco.MjModel.from_xml_string(CHAIN.format(*URDF[model], pi=pi, half=pi / 2))
    data = mujoco.MjData(chain)
    for joints in random_joints(100):
        data.qpos[:] = joints
        mujoco.mj_kinematics(chain, data)
        expected = rigid(data.site_xmat[0].reshape(3, 3), data.site_xpos[0])
        np.testing.assert_allclose(forward(DH[model], joints), expected, atol=1e-9)


@each_model
def test_every_branch_reaches_the_pose_and_one_of_them_is_the_original(model):
    dh, complete = DH[model], 0
    for joints in random_joints(200):
        pose = forward(dh, joints)
        solutions = inverse(dh, pose)
        np.testing.assert_allclose(solutions[branch_of(joints, link_frames(dh, joints))], joints, atol=1e-6)
        for branch in np.flatnonzero(np.isfinite(solutions[:, 0])):
            np.testing.assert_allclose(forward(dh, solutions[branch]), pose, atol=1e-9)
            assert branch_of(solutions[branch], link_frames(dh, solutions[branch])) == branch
        complete += np.isfinite(solutions).all()
    assert complete > 100


@pytest.mark.parametrize("position", [(1.2, 0, 0.3), (0, 0, 0.5), (np.nan, 0, 0)])
def test_no_branch_reaches_too_far_or_onto_the_base_axis(position):
    assert np.isnan(inverse(DH["ur5"], rigid(position=position))).all()
    assert inverse_near(DH["ur5"], rigid(position=position), np.zeros(6)) is None


def test_a_pose_with_the_wrist_singular_is_still_reached():
    pose = forward(DH["ur5"], (0.3, -1.4, -1.9, -1.0, 0.0, 0.5))
    joints = inverse_near(DH["ur5"], pose, (0.3, -1.4, -1.9, -1.0, 0.0, 0.5))
    np.testing.assert_allclose(forward(DH["ur5"], joints), pose, atol=1e-9)


def test_the_nearest_solution_keeps_whole_turns():
    for joints in 2 * random_joints(50):
        found = inverse_near(DH["ur5"], forward(DH["ur5"], joints), joints + 1e-4)
        np.testing.assert_allclose(found, joints, atol=1e-6)


def test_the_jacobian_matches_finite_differences():
    dh = perturbed(DH["ur5e"], np.random.default_rng(0))
    for joints, speeds in random_joints(40).reshape(-1, 2, 6):
        pose = forward(dh, joints)
        change = (forward(dh, joints + 1e-7 * speeds) - pose) / 1e-7
        spin = change[:3, :3] @ pose[:3, :3].T
        expected = [*change[:3, 3], spin[2, 1], spin[0, 2], spin[1, 0]]
        np.testing.assert_allclose(jacobian(dh, joints) @ speeds, expected, atol=1e-4)


@each_model
def test_refining_removes_the_error_of_an_arm_as_built(model):
    rng = np.random.default_rng(1)
    built, errors = perturbed(DH[model], rng), []
    for joints in np.add((0, -1.8, -1.6, -1.5, 1.5, 0), rng.uniform(-0.8, 0.8, (30, 6))):
        pose = forward(DH[model], joints)
        errors.append(np.linalg.norm((forward(built, joints) - pose)[:3, 3]))
        refined = refine(built, pose, joints)
        assert np.abs(refined - joints).max() < 0.05
        assert np.linalg.norm((forward(built, refined) - pose)[:3, 3]) < 1e-7
        assert angle_between(forward(built, refined), pose) < 1e-6
    assert 0.0005 < max(errors) < 0.0035
    assert refine(built, rigid(position=(2, 0, 0)), joints) is None
