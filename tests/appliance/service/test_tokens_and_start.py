import socket

import pytest

from appliance.config import CellConfig, ServiceSettings
from appliance.errors import InputError
from appliance.service.serve import serve
from appliance.service.tokens import Tokens
from train_sim.cell.service import free_port


@pytest.fixture(autouse=True)
def no_tokens_in_the_environment(monkeypatch):
    monkeypatch.delenv("GAZEPICK_TOKEN", raising=False)
    monkeypatch.delenv("GAZEPICK_OPERATOR_TOKEN", raising=False)


def test_the_first_start_makes_private_tokens_that_last(tmp_path):
    tokens = Tokens.load(tmp_path)
    assert Tokens.load(tmp_path) == tokens
    assert (tmp_path / "operator-token").stat().st_mode & 0o777 == 0o600
    assert tokens.role(f"Bearer {(tmp_path / 'token').read_text().strip()}") == "controller"
    assert tokens.role("Bearer ") is None


def test_one_token_for_both_roles_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEPICK_TOKEN", "same")
    monkeypatch.setenv("GAZEPICK_OPERATOR_TOKEN", "same")
    with pytest.raises(InputError, match="tokens are the same"):
        Tokens.load(tmp_path)


def test_serve_needs_the_address_of_an_arm(tmp_path):
    with pytest.raises(InputError, match=r"arm\.address is not set"):
        serve(CellConfig(service=ServiceSettings(port=free_port(), state_directory=tmp_path)))


def test_a_busy_port_is_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: Address already in use$"):
            serve(CellConfig(service=ServiceSettings(port=port, state_directory=tmp_path)))
