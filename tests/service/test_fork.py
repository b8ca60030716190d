import subprocess
import sys
from pathlib import Path

import pytest

from service.harness import environment

LOADER = """
import numpy as np, torch, wavepool

class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, n):
        with wavepool.connect() as own:
            return own.agent().array(np.array([n * n])).numpy()

with wavepool.connect() as session:
    x = session.agent().array(np.arange(3))
    batches = torch.utils.data.DataLoader(Squares(), num_workers=2, multiprocessing_context="fork")
    assert [int(batch) for batch in batches] == [0, 1, 4, 9]
    assert x.numpy().tolist() == [0, 1, 2]
"""


def run(*arguments, **variables):
    command = [sys.executable, "-W", "ignore", *arguments]
    result = subprocess.run(command, env=environment(**variables), capture_output=True, text=True, timeout=280)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("server", ["embedded", "tcp"])
def test_a_child_cannot_use_its_parents_session_but_can_open_its_own(server, request, kernels_file, tmp_path):
    variables = {}
    if server == "tcp":
        shared, new_token = map(request.getfixturevalue, ("shared", "new_token"))
        variables = {"WAVEPOOL_URL": shared.url, "WAVEPOOL_TOKEN": new_token()}
    run(Path(__file__).with_name("forking.py"), kernels_file, tmp_path / "trace.json", **variables)


def test_the_workers_of_a_pytorch_loader_open_sessions(shared, new_token):
    pytest.importorskip("torch")
    run("-c", LOADER, WAVEPOOL_URL=shared.url, WAVEPOOL_TOKEN=new_token())
