"""What a recogniser learns from, and how it is scored."""

import numpy as np
import pytest
import torch

from appliance.geometry import from_pose
from appliance.objects.lattice import NEIGHBOURS, lattice_of
from train_sim.recognition.networks import _Convolution
from train_sim.recognition.scores import Mask, Outcome, Score, average_precision, summarise
from train_sim.recognition.truth import NOBODY, form_of, owners_of, truth_of
from train_sim.shapes.families import make
from train_sim.shapes.shape import Thing


def test_the_convolutions_own_gradient_is_autograds(rng):
    links = lattice_of(rng.normal(0, 0.015, (200, 3)).astype(np.float32)).links[0]
    layer, features = _Convolution(4), torch.randn(len(links), 4, requires_grad=True)
    ours, autograds = (
        torch.autograd.grad(
            layer.train(is_training)(features, torch.from_numpy(links[:, NEIGHBOURS])).square().sum(),
            [features, layer.kernel.weight],
        )
        for is_training in (True, False)
    )
    torch.testing.assert_close(ours, autograds, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("kind", "twins"), [("mug", 1), ("block", 24), ("coaster", 2)])
def test_every_twin_frames_the_same_box(kind, twins, rng):
    shape = make(kind, rng)
    form = form_of(shape)
    assert len(form.sizes) == twins
    for twin, size in zip(form.object_from_twins, form.sizes, strict=True):
        local = (shape.vertices - twin[:3, 3]) @ twin[:3, :3]
        assert np.ptp(local, axis=0) == pytest.approx(size, abs=1e-6)
        assert local[:, 2].min() == pytest.approx(-size[2] / 2, abs=1e-6)


def test_a_mirrored_mug_keeps_its_handle_on_x_and_stays_right_handed(fallen_mug):
    truth, mirror = truth_of(fallen_mug, {"mug": "mug"}, np.eye(4)), np.diag([1.0, -1.0, 1.0, 1.0])
    (twin,) = truth.moved(mirror).twins
    assert np.linalg.det(twin) == pytest.approx(1)
    assert twin[:, [0, 2, 3]] == pytest.approx((mirror @ truth.twins[0])[:, [0, 2, 3]])


def test_a_point_belongs_to_the_nearest_surface(mug):
    things = [Thing(mug, from_pose((x, 0, 0, 0, 0, 0))) for x in (0.0, 0.3)]
    points = np.array([(0, 0.047, 0.05), (0.3, 0.046, 0.09), (0, 0.055, 0.001), (0.15, 0, 0.1)])
    assert owners_of(points, things, np.eye(4)).tolist() == [0, 1, NOBODY, NOBODY]


def test_average_precision_of_a_worked_example():
    masks = [Mask("mug", *each) for each in ((0.6, True), (0.9, True), (0.8, False), (0.7, True))]
    assert average_precision(masks, 4) == pytest.approx((1 + 0.75 + 0.75) / 4)
    assert average_precision([], 4) == 0


def test_a_missed_object_counts_against_the_median():
    errors = [{"said_kind": "mug", "shift": mm / 1000} for mm in (1, 2)] + [{}]
    outcomes = [Outcome("mug", "mug", True, **each) for each in errors]
    summary = summarise([Score([], ["mug"], outcomes, 0.0, 0.0)])
    assert summary["kinds"]["mug"]["base_mm"] == 2
    assert summary["taken_for"] == {"mug": {"mug": 2, "missed": 1}}
    assert summary["at_goal"]["denied"] == 3
