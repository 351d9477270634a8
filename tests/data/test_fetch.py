"""The downloader, against a server of our own on loopback."""

import hashlib
import ssl
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from harness.benchmarks import fetch
from harness.core.errors import HarnessError
from harness.data.catalog import catalog

CONTENT = np.random.default_rng(0).bytes(500_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.ranges
        server.requests.append((self.path, start))
        if self.path not in server.files:
            return self.send_error(404)
        body = server.files[self.path][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body[: server.drop_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(fetch, "_PAUSE_S", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {"/a.zip": CONTENT}, []
        server.ranges, server.drop_after = True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def get(server, folder, checksum=SHA256, paths=("/a.zip",)):
    fetch.fetch_file(
        [server.url + p for p in paths], folder / "a.zip", checksum, "harness data import x a.zip"
    )
    return (folder / "a.zip").read_bytes()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_partial_file_is_resumed_or_restarted(ranges, server, tmp_path):
    server.ranges = ranges
    (tmp_path / "a.zip.partial").write_bytes(CONTENT[:1234])
    assert get(server, tmp_path, hashlib.md5(CONTENT).hexdigest()) == CONTENT
    assert server.requests == [("/a.zip", 1234 * ranges)]


def test_only_a_pinned_sha256_stands_in_for_a_certificate(server, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http", "https")
    for checksum in (None, hashlib.md5(CONTENT).hexdigest()):
        with pytest.raises(HarnessError, match="CERTIFICATE_VERIFY_FAILED"):
            get(server, tmp_path, checksum)
    with pytest.raises(HarnessError, match="wrong checksum"):
        get(server, tmp_path, "0" * 64)
    assert get(server, tmp_path) == CONTENT


def test_dropped_connections_are_resumed(server, tmp_path):
    server.drop_after = 70_000
    assert get(server, tmp_path) == CONTENT
    starts = [start for _, start in server.requests]
    assert len(starts) > 5
    assert starts == sorted(set(starts))


def test_a_server_that_always_drops_is_given_up(server, tmp_path):
    server.drop_after = 0
    with pytest.raises(HarnessError, match=r"(?s)127\.0\.0\.1.*harness data import x a\.zip"):
        get(server, tmp_path)


def test_a_wrong_checksum_keeps_nothing(server, tmp_path):
    with pytest.raises(HarnessError, match="wrong checksum"):
        get(server, tmp_path, "0" * 64)
    assert not list(tmp_path.iterdir())


def test_the_next_mirror_is_tried(server, tmp_path):
    assert get(server, tmp_path, paths=("/gone.zip", "/a.zip")) == CONTENT


def test_fetching_truth_alone_imports_it_once(server, shared, run, monkeypatch):
    name, spec = "ISBI2016_ISIC_Part3_Test_GroundTruth.csv", catalog().datasets["isic2016"]
    server.files[f"/{name}"] = zipfile.ZipFile(shared / "data/isic2016-sample.zip").read(name)
    downloads = [download for download in spec.downloads if download.holds != ["masks"]]
    local = spec.model_copy(update={"mirrors": [f"{server.url}/"], "downloads": downloads})
    monkeypatch.setitem(catalog().datasets, "isic2016", local)
    for _ in range(2):
        assert (
            "malignant 75"
            in run("data", "fetch", "isic2016", "--split", "test", "--truth-only").out
        )
    assert server.requests == [(f"/{name}", 0)]


def test_ph2_is_imported_and_not_fetched(run):
    assert "harness data import ph2" in run("data", "fetch", "ph2", status=2).err


def test_a_file_that_the_user_downloaded_is_imported_and_kept(shared, run, workspace, monkeypatch):
    name, spec = "ISBI2016_ISIC_Part3_Test_GroundTruth.csv", catalog().datasets["isic2016"]
    zipfile.ZipFile(shared / "data/isic2016-sample.zip").extract(
        name, workspace / "downloads/isic2016"
    )
    only = [download for download in spec.downloads if download.file == name]
    local = spec.model_copy(update={"mirrors": [], "downloads": only})
    monkeypatch.setitem(catalog().datasets, "isic2016", local)
    assert "malignant 75" in run("data", "fetch", "isic2016").out
    assert (workspace / "downloads/isic2016" / name).is_file()
