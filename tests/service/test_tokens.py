import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import wavepool
from service.harness import cli, small_job, start_endless
from wavepool_server.gateway import tokens
from wavepool_server.settings import SettingsError


def test_the_command_prints_a_token_that_works_at_once_and_stores_only_its_hash(shared, token_file):
    secret = cli("token", "add", "nightly", "--tokens", token_file, "--limit", "session_queues=3").stdout.strip()
    stored = token_file.read_text()
    assert secret not in stored
    assert hashlib.sha256(secret.encode()).hexdigest() in stored
    assert token_file.stat().st_mode & 0o077 == 0
    with shared.connect(secret) as session:
        small_job(session)
    listed = json.loads(cli("token", "list", "--tokens", token_file, "--json").stdout)
    assert {"name": "nightly", "admin": False, "limits": {"session_queues": 3}} in listed
    assert secret not in json.dumps(shared.events())


def test_a_wrong_or_missing_token_or_a_stored_hash_is_refused(shared, token_file):
    with pytest.raises(wavepool.AuthError, match="unknown or revoked"):
        shared.connect("wp_wrong")
    with pytest.raises(wavepool.AuthError, match="needs a token"):
        shared.connect()
    with pytest.raises(wavepool.AuthError):
        shared.connect(tokens.read(token_file)[0].digest)


def test_revoking_ends_that_tokens_sessions_and_no_others(shared, token_file, new_token):
    doomed = tokens.add(token_file, "doomed")
    with shared.connect(doomed) as session, shared.connect(new_token()) as bystander:
        running = start_endless(session)
        assert cli("token", "revoke", "doomed", "--tokens", token_file).returncode == 0
        with pytest.raises(wavepool.AuthError):
            shared.connect(doomed)
        with pytest.raises(wavepool.AuthError, match="revoked"):
            running.wait(timeout=30)
        small_job(bystander)


def test_a_malformed_file_changes_nothing_and_a_missing_one_admits_nobody(tmp_path):
    file = tmp_path / "tokens"
    digest = tokens.digest_of(tokens.add(file, "ci"))
    keyring = tokens.TokenFile(file)
    file.write_text("[tokens")
    keyring.refresh()
    assert keyring.find(digest).name == "ci"
    with pytest.raises(SettingsError, match="not TOML"):
        tokens.add(file, "another")
    assert file.read_text() == "[tokens"
    file.unlink()
    keyring.refresh()
    assert keyring.find(digest) is None


def test_edits_keep_comments_and_odd_names_and_lose_nothing_when_made_at_once(tmp_path):
    file = tmp_path / "tokens"
    file.write_text("# ours\nversion = 1\n[tokens]\n", encoding="utf-8-sig", newline="\r\n")
    names = ['a "quoted" = name', "équipe.gpu", *(f"job {number}" for number in range(10))]
    with ThreadPoolExecutor(4) as pool:
        secrets = list(pool.map(lambda name: tokens.add(file, name), names))
    assert {each.name: each.digest for each in tokens.read(file)} == dict(
        zip(names, map(tokens.digest_of, secrets), strict=True)
    )
    assert file.read_text().startswith("# ours")


@pytest.mark.parametrize(
    ("name", "limits", "complaint"),
    [
        ("ci", {}, "already has"),
        ("two\nlines", {}, "printable"),
        ("new", {"listen": "x:1"}, "no setting 'listen'"),
        ("new", {"session_memory": "much"}, "64MiB"),
    ],
)
def test_a_bad_addition_leaves_the_file_alone(tmp_path, name, limits, complaint):
    file = tmp_path / "tokens"
    tokens.add(file, "ci")
    before = file.read_bytes()
    with pytest.raises(SettingsError, match=complaint):
        tokens.add(file, name, limits=limits)
    assert file.read_bytes() == before


class Following:
    """A server's view of a file with three tokens, under a clock that the test moves."""

    def __init__(self, file):
        self.file, self.now = file, 0
        self.digests = {name: tokens.digest_of(tokens.add(file, name)) for name in "abc"}
        self.whole = file.read_bytes()
        self.keyring = tokens.TokenFile(file, lambda: self.now)

    def revoked(self, after=0):
        self.now += after
        self.keyring.refresh()
        return "".join(name for name, digest in self.digests.items() if self.keyring.revoked(digest))


def test_a_file_cut_short_at_any_byte_revokes_nobody_for_a_while(tmp_path):
    server = Following(tmp_path / "tokens")
    for size in range(len(server.whole)):
        server.file.write_bytes(server.whole[:size])
        assert server.revoked() == server.revoked(after=tokens.GRACE_SECONDS - 1) == ""
        assert server.keyring.find(server.digests["c"]).name == "c"
        server.file.write_bytes(server.whole)
        assert server.revoked(after=60) == ""
    server.file.unlink()
    assert server.revoked() == ""
    assert server.revoked(after=tokens.GRACE_SECONDS) == "abc"


@pytest.mark.parametrize(("name", "at_once"), [("a", "a"), ("b", "b"), ("c", "")])
def test_removing_a_line_by_hand_revokes_that_token(tmp_path, name, at_once):
    server = Following(tmp_path / "tokens")
    lines = server.whole.splitlines(keepends=True)
    server.file.write_bytes(b"".join(line for line in lines if server.digests[name].encode() not in line))
    assert server.revoked() == at_once
    assert server.revoked(after=tokens.GRACE_SECONDS) == name
