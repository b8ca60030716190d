import shutil
import subprocess

import pytest

import wavepool
from service.harness import Server, small_job
from wavepool_server.gateway import listener
from wavepool_server.settings import Settings, SettingsError

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")


def certificate(folder, name):
    """A self-signed one, which is its own authority."""
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1"
    files = ["-subj", f"/CN={name}", "-out", cert, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    return cert, key


def test_tls_and_renewal_without_a_restart(tmp_path):
    cert, key = certificate(tmp_path, "server")
    with Server("--tls-cert", cert, "--tls-key", key) as server:
        url, old = f"grpcs://{server.url}", cert.read_bytes()
        with pytest.raises(wavepool.ConnectionLost):
            server.connect()
        with wavepool.connect(url, ca=old) as session:
            certificate(tmp_path, "server")
            wavepool.connect(url, ca=cert).close()
            with pytest.raises(wavepool.ConnectionLost):
                wavepool.connect(url, ca=old)
            small_job(session)


def test_mutual_tls_admits_only_the_authoritys_clients(tmp_path):
    (cert, key), known, unknown = (certificate(tmp_path, name) for name in ("server", "known", "unknown"))
    with Server("--tls-cert", cert, "--tls-key", key, "--tls-client-ca", known[0]) as server:
        url = f"grpcs://{server.url}"
        with wavepool.connect(url, ca=cert, cert=known[0], key=known[1]) as session:
            small_job(session)
        for identity in ({}, {"cert": unknown[0], "key": unknown[1]}):
            with pytest.raises(wavepool.ConnectionLost):
                wavepool.connect(url, ca=cert, **identity)


def test_a_key_that_does_not_match_is_named(tmp_path):
    (cert, _), (_, key) = certificate(tmp_path, "one"), certificate(tmp_path, "other")
    with pytest.raises(SettingsError, match=r"other\.key.*mismatch"):
        listener.bind(None, Settings(tls_cert=cert, tls_key=key))
