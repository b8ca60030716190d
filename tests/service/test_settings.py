import re
from pathlib import Path

import pytest

from service.harness import cli
from wavepool_server import settings
from wavepool_server.gateway import listener
from wavepool_server.settings import Settings, SettingsError


@pytest.mark.parametrize(
    ("text", "value"), [("64MiB", 64 << 20), ("64 mib", 64 << 20), ("1.5G", 3 << 29), ("2MB", 2_000_000), ("17", 17)]
)
def test_sizes(text, value):
    assert settings.size(text) == value


@pytest.mark.parametrize(("text", "value"), [("250ms", 0.25), ("90", 90), ("10m", 600), ("1.5h", 5400)])
def test_durations(text, value):
    assert settings.duration(text) == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("session_memory", "lots"),
        ("session_memory", "-1"),
        ("session_memory", "99999999999TiB"),
        ("idle_timeout", "inf"),
        ("threads", "0"),
        ("tier", "fast"),
        ("listen", "localhost"),
        ("listen", "localhost:70000"),
    ],
)
def test_a_bad_value_is_named_with_its_origin(name, value):
    with pytest.raises(SettingsError, match=f"{settings.flag(name)}: '{value}' is not valid"):
        settings.load({name: value}, {})
    with pytest.raises(SettingsError, match=settings.variable(name)):
        settings.load({}, {settings.variable(name): value})


def test_flags_win_over_variables_and_variables_over_the_file(tmp_path):
    file = tmp_path / "My Settings.TOML"
    text = 'version = 1\nthreads = 5\nmax-sessions = 6\nsession_memory = "7MiB"\ninsecure = true\ntokens = "t.toml"\n'
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    variables = {"WAVEPOOL_CONFIG": str(file), "WAVEPOOL_THREADS": "3", "WAVEPOOL_MAX_SESSIONS": "4"}
    loaded = settings.load({"threads": "2", "tier": None}, variables)
    assert (loaded.threads, loaded.max_sessions, loaded.session_memory) == (2, 4, 7 << 20)
    assert loaded.insecure is True
    assert loaded.tokens == tmp_path / "t.toml"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("thread = 2", "did you mean threads"), ("version = 2", "format version 2"), ("threads = ", "not TOML")],
)
def test_a_bad_file_is_refused(tmp_path, text, complaint):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(SettingsError, match=complaint):
        settings.load({"config": tmp_path / "s.toml"}, {})


@pytest.mark.parametrize("address", ["0.0.0.0:1", "[::]:1", ":1"])
def test_listening_beyond_loopback_needs_tokens_or_insecure(address):
    with pytest.raises(SettingsError, match="--insecure"):
        listener.check(settings.load({"listen": address}, {}))
    listener.check(settings.load({"listen": address, "insecure": True}, {}))
    listener.check(settings.load({"listen": address, "tokens": "t.toml"}, {}))


@pytest.mark.parametrize("address", ["127.0.0.1:1", "localhost:1", "[::1]:1", "unix:/run/wavepool"])
def test_loopback_needs_neither(address):
    listener.check(Settings(listen=address))


def test_a_port_in_use_is_refused_plainly(shared):
    result = cli("serve", "--listen", shared.url)
    assert (result.returncode, result.stdout) == (1, "")
    assert "it is in use" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_manual_gives_every_setting_and_its_default():
    manual = (Path(__file__).parents[2] / "docs/server.md").read_text()
    rows = dict(re.findall(r"^\| `(--[a-z-]+)` \| (.*?) \|", manual, re.MULTILINE))
    for name, field in settings.FIELDS.items():
        default = field.metadata["default"]
        assert rows[settings.flag(name)] == f"`{default}`" or not isinstance(default, str)
