from dataclasses import replace

import pytest

from appliance.hse3s.bundle import shipped_bundle
from tests.appliance.inference.fake_gpu import install_device, install_tensorrt


@pytest.fixture(scope="module")
def bundle():
    return shipped_bundle("mugs")


@pytest.fixture(scope="module")
def small(bundle):
    """Only its smallest network, since each engine takes a while to build."""
    return replace(
        bundle, networks={"spot": bundle.networks["spot"]}, references={"spot": bundle.references["spot"]}
    )


@pytest.fixture
def device(monkeypatch):
    return install_device(monkeypatch)


@pytest.fixture
def trt(monkeypatch, device):
    return install_tensorrt(monkeypatch, device)
