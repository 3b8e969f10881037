from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from appliance.geometry import from_pose, invert
from appliance.objects import instances, lattice, poses
from appliance.objects.instances import UNIT, instances_of, votes_of
from appliance.objects.lattice import CAPACITIES, CHILDREN, NEIGHBOURS, SIDE, SLOT, labels_at, lattice_of

SEEDS = st.integers(0, 2**32 - 1)


def cloud(seed, count=300, spread=0.03):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.uniform(-0.5, 0.5, 3), spread, (count, 3)).astype(np.float32)


@given(SEEDS)
def test_a_lattice_links_the_voxels_that_adjoin_and_those_that_nest(seed):
    points = cloud(seed)
    storeys, _, slots, origins = lattice_of(points)
    assert np.abs(points - origins).max() <= SIDE / 2 + 1e-6
    middles = origins[np.unique(slots // 8, return_index=True)[1]]
    adjoin = cdist(middles, middles, "chebyshev") < 1.5 * SIDE
    for near, links in zip(adjoin, storeys[0][:, NEIGHBOURS], strict=True):
        assert set(np.flatnonzero(near) + 1) == set(links) - {0}
    for below, above in pairwise(storeys):
        assert above[:, CHILDREN].ravel()[below[:, SLOT] - 1].tolist() == list(range(1, len(below) + 1))


def test_a_cloud_too_large_for_the_network_is_answered_in_parts():
    points, calls = cloud(0, 9000, 0.1), []

    def says_its_height(links, features):
        assert (links.shape[1], features.shape[1:]) == (sum(CAPACITIES), (CAPACITIES[0], lattice.FEATURES))
        calls.append(1)
        answers = np.zeros((CAPACITIES[0], 8, 7), np.float32)
        answers[..., 6] = features[0, :, 10:11] / 8
        return answers

    votes = votes_of(points, says_its_height)
    assert len(calls) > 2
    assert np.abs(votes[:, instances.OFFSET] - points).max() <= SIDE / 2 + 1e-6
    assert np.abs(votes[:, 6] - points[:, 2]).max() <= SIDE


def test_votes_gather_into_instances_and_the_table_has_none(rng):
    centres = np.repeat([(0, 0, 0.01), (0, 0, 0.035), (0.2, 0, 0)], 60, axis=0)
    votes = np.zeros((len(centres), 8), np.float32)
    votes[:, instances.OFFSET] = rng.normal(centres, 0.002)
    votes[:, [instances.SPREAD, instances.REACH]] = np.log(np.array([0.002, 0.01]) / UNIT)
    votes[:, instances.SOLID] = np.repeat([3, 3, -3], 60)
    groups = sorted(each.members.tolist() for each in instances_of(votes))
    assert groups == [list(range(60)), list(range(60, 120))]
    assert instances_of(votes[120:]) == []


def test_a_place_takes_the_label_of_its_voxel_or_none():
    points = np.array([(0.001, 0.001, 0.001), (0.05, 0.0, 0.02)], np.float32)
    places = np.array([(0.051, 0.002, 0.021), (0.002, 0.003, 0.004), (0.03, 0, 0), (9, 9, 9)], np.float32)
    assert labels_at(places, points, np.array([4, 7])).tolist() == [7, 4, -1, -1]


def test_surfaces_count_the_neighbours_that_a_search_of_all_pairs_finds():
    points = cloud(1, spread=0.015)
    assert poses.surfaces_of(points)[:, 12].tolist() == (cdist(points, points) < 0.011).sum(axis=1).tolist()


@given(SEEDS)
def test_perfect_answers_in_any_frames_are_read_as_the_true_pose(seed):
    true, *frames = from_pose(np.random.default_rng(seed).normal(size=(4, 6)))
    answers = np.zeros((3, poses.KINDS.start + 1))
    for row, local in zip(answers, invert(np.array(frames)) @ true, strict=True):
        axes = local[:3, [2, 0]].T
        products = np.zeros((2, 6))
        products[:, poses.SYMMETRIC] = axes[:, :, None] * axes[:, None]
        row[poses.CENTRE], row[poses.AXES], row[poses.SENSES] = local[:3, 3] / UNIT, products.flat, axes.flat
    assert poses.read(np.array(frames)[None], answers[None]).frames[0] == pytest.approx(true, abs=1e-6)
