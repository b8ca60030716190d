"""What a user's type checker sees."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import wavepool

SCRIPT = Path(__file__).with_name("typed_script.py")


def test_mypy_sees_the_types_of_both_apis(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-torch.*,triton.*]\nfollow_imports = skip")  # for speed
    # Each `type: ignore` in the script marks a mistake, and --strict fails if mypy does not find it.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", SCRIPT]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_annotations_of_aio_are_the_classes_of_its_objects():
    async def main():
        async with wavepool.aio.connect() as session:
            assert isinstance(session, wavepool.aio.Session) and isinstance(session, wavepool.Session)
            assert isinstance(await session.agent().zeros(1), wavepool.aio.Array)

    asyncio.run(main())


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="'sede'"):
        wavepool.connect(sede=1)
