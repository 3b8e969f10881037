import pytest
import torch

from train_sim.learning.muon import FullPrecisionMuon


@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
def test_it_steps_as_torchs_own_and_takes_over_its_state(shape):
    start, *gradients = torch.randn(4, *shape, generator=torch.Generator().manual_seed(0))

    def travel(kinds):
        matrix, state = start.clone(), None
        for kind, gradient in zip(kinds, gradients, strict=True):
            muon = kind([matrix], lr=0.1, weight_decay=0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw")
            if state:
                muon.load_state_dict(state)
            matrix.grad = gradient
            muon.step()
            state = muon.state_dict()
        return matrix - start

    theirs = travel([torch.optim.Muon] * 3)
    mixed = travel([FullPrecisionMuon, torch.optim.Muon, FullPrecisionMuon])
    assert (mixed - theirs).norm() < 0.03 * theirs.norm()
