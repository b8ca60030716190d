"""Files and standard input, which live on the client."""

import errno
import io
import os
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import Rig

SOURCE = Path(__file__).with_name("client.hip")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret").write_text("outside")
    folder = tmp_path / "My Files"
    (folder / "inner").mkdir(parents=True)
    (folder / "data").write_text("inside")
    return folder


@pytest.fixture
def rig(folder):
    with Rig(SOURCE, files=folder) as rig:
        yield rig


def copy(rig, source, target, mode="w", size=100):
    """The bytes copied, or minus errno."""
    result = rig.gpu.zeros(1, np.int64)
    rig.run("copy", rig.text(source), rig.text(target), rig.text(mode), rig.gpu.zeros(size, np.uint8), size, result)
    return result.numpy()[0]


def test_streams_behave_as_in_c(rig, folder):
    rig.run("streams")
    assert rig.stdout.getvalue() == "20\n[first 1][\n][second ][line\n]1 0\n0 L 16\n0 0 -1\n0\n"
    assert rig.stderr.getvalue() == "notes.txt: No such file or directory\n"
    assert (folder / "kept.txt").read_text() == "first 1\nsecond lIne\n"


def test_a_large_file_arrives_unchanged_even_if_never_closed(rig, folder):
    data = np.random.default_rng(0).bytes(3_000_001)
    (folder / "Big é.bin").write_bytes(data)
    assert copy(rig, "Big é.bin", "inner/../inner/copy", size=len(data) + 5) == len(data)
    assert (folder / "inner" / "copy").read_bytes() == data


def test_each_lane_has_its_own_file(rig, folder):
    rig.run("file_by_lane", grid=100)
    assert [(folder / f"{id}.txt").read_text() for id in range(100)] == [str(id).rjust(id) for id in range(100)]


def test_modes(rig, folder):
    assert [copy(rig, "data", "log", mode) for mode in ("a", "a", "wx", "q")] == [6, 6, -errno.EEXIST, -errno.EINVAL]
    assert copy(rig, "data", "log", "r") == 0
    assert (folder / "log").read_text() == "insideinside"


def test_nothing_outside_the_folder_can_be_reached(rig, folder):
    secret = folder.parent / "secret"
    (folder / "link").symlink_to(secret)
    (folder / "up").symlink_to("..")
    (folder / "dangling").symlink_to(folder.parent / "new")
    results = rig.gpu.zeros(2, np.int32)
    for path in ("../secret", "inner/../../secret", str(secret), "up/secret", "link", "dangling", "up/new"):
        assert (copy(rig, path, "stolen"), copy(rig, "data", path)) == (-errno.EACCES, -errno.EACCES), path
    for path in ("../secret", "up/secret", ".", "inner/.."):
        rig.run("unlink", rig.text(path), rig.text("stolen"), results)
        assert results.numpy().tolist() == [-1, -1], path
    rig.run("unlink", rig.text("data"), rig.text("up/secret"), results)
    assert results.numpy().tolist() == [-1, 0]
    assert (secret.read_text(), sorted(os.listdir(folder.parent))) == ("outside", ["My Files", "secret"])


def test_links_and_absolute_paths_that_stay_inside_work(rig, folder):
    (folder / "inner" / "link").symlink_to("../data")
    assert copy(rig, "inner/link", str(folder / "copy")) == 6


def test_only_regular_files_open(rig, folder):
    os.mkfifo(folder / "pipe")
    assert (copy(rig, "pipe", "copy"), copy(rig, "inner", "copy")) == (-errno.EACCES, -errno.EISDIR)


def test_no_file_opens_without_a_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with Rig(SOURCE) as rig:
        assert copy(rig, "data", "copy") == -errno.EACCES
    with pytest.raises(wavepool.InvalidArgument, match="folder"):
        wavepool.connect(files=folder / "data")


@pytest.mark.parametrize("stdin", [io.StringIO("é\nline"), io.BytesIO("é\nline".encode())])
def test_standard_input(folder, stdin):
    with Rig(SOURCE, files=folder, stdin=stdin) as rig:
        assert copy(rig, "", "copy") == 7
    assert (folder / "copy").read_bytes() == "é\nline".encode()
