import pytest

from service import harness
from wavepool_server.gateway import tokens


@pytest.fixture(scope="session")
def token_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("tokens") / "Access Tokens.toml"
    tokens.add(file, "first")
    return file


@pytest.fixture(scope="session")
def shared(token_file):
    """One server for most tests, which keep apart by each having a token of its own."""
    with harness.Server("--tokens", token_file, "--heartbeat-timeout=4s") as server:
        yield server


@pytest.fixture
def new_token(token_file, request):
    def add(name="", admin=False, **limits):
        return tokens.add(token_file, request.node.name + name, admin=admin, limits=limits)

    return add


@pytest.fixture(scope="session")
def kernels_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("kernels") / "kernels.hsaco"
    file.write_bytes(harness.kernels())
    return file
