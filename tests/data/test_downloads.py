import shutil
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from cmcs import CmcsError
from cmcs.data import download

PAGE = b"\n<!DOCTYPE html><html>Google Drive can't scan this file for viruses.</html>"


@pytest.fixture
def server(monkeypatch):
    """A loopback server. Each address gives its replies in turn, and then repeats the last."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("cmcs.data.official.downloads.RETRY_PAUSES", (0, 0))
    replies, requests = {}, defaultdict(int)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            queue = replies[self.path]
            status, body, promised = queue[min(requests[self.path], len(queue) - 1)]
            requests[self.path] += 1
            self.send_response(status)
            self.send_header("Content-Length", str(promised))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def offer(*queue):
        path = f"/file{len(replies)}"
        replies[path] = queue
        return f"http://127.0.0.1:{http.server_port}{path}"

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(offer=offer, counts=lambda: [requests[path] for path in replies])
        http.shutdown()


def reply(body, status=200):
    return status, body, len(body)


def dropped(body):
    return 200, body[: len(body) // 2], len(body)


def flipped(body):
    middle = len(body) // 2
    return body[:middle] + bytes([body[middle] ^ 1]) + body[middle + 1 :]


def files_in(folder):
    return [file.name for file in folder.iterdir() if file.name != ".lock"]


@pytest.mark.parametrize("name", ["dsprites", "shapes3d", "mpi3d"])
def test_from_an_address_to_the_store(server, miniature, plan, build, data_dir, name):
    path, images, _ = miniature(name)
    info = plan(name, urls=[server.offer(reply(path.read_bytes()))])
    download(info, data_dir)
    download(info, data_dir)
    assert server.counts() == [1]
    assert np.array_equal(build(info).pixels, images)


def test_passing_failures_are_retried_and_others_move_on(server, miniature, plan, data_dir):
    body = miniature("dsprites")[0].read_bytes()
    urls = [
        server.offer(reply(b"", 404)),
        server.offer(reply(PAGE)),
        server.offer(dropped(body), reply(b"", 503), reply(body)),
        server.offer(reply(body)),
    ]
    info = plan("dsprites", urls=urls)
    download(info, data_dir)
    assert info.raw_file(data_dir).read_bytes() == body
    assert server.counts() == [1, 1, 3, 0]


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("dsprites", lambda body: reply(b"", 404), "404"),
        ("dsprites", dropped, "Connection broken"),
        ("dsprites", lambda body: reply(flipped(body)), "the reply has sha256"),
        ("shapes3d", lambda body: reply(body[:-100]), "truncated"),
        ("mpi3d", lambda body: reply(PAGE), "the reply is a web page"),
        ("mpi3d", lambda body: reply(b""), "the reply is no npy, npz or HDF5 file"),
        ("mpi3d", lambda body: reply(body[:-100]), "truncated"),
        ("mpi3d", lambda body: reply(flipped(body)), "Bad CRC"),
    ],
)
def test_a_bad_reply_is_explained_and_never_kept(
    server, miniature, plan, data_dir, name, spoil, cause
):
    url = server.offer(spoil(miniature(name)[0].read_bytes()))
    info = plan(name, urls=[url])
    with pytest.raises(CmcsError) as error:
        download(info, data_dir)
    for part in (url, cause, f"save it as {info.raw_file(data_dir)}"):
        assert part in str(error.value)
    assert files_in(data_dir / "raw") == []


def test_a_terminal_shows_progress(server, miniature, plan, data_dir, capsys, monkeypatch):
    url = server.offer(reply(miniature("dsprites")[0].read_bytes()))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    download(plan("dsprites", urls=[url]), data_dir)
    assert "100%" in capsys.readouterr().err


def test_a_pinned_hash_is_checked(server, miniature, plan, data_dir):
    url = server.offer(reply(miniature("mpi3d")[0].read_bytes()))
    with pytest.raises(CmcsError, match="where 0000"):
        download(plan("mpi3d", urls=[url], sha256="0" * 64), data_dir)


def test_a_file_put_there_by_hand_is_checked_and_left_alone(server, miniature, plan, data_dir):
    body = miniature("dsprites")[0].read_bytes()
    info = plan("dsprites", urls=[server.offer(reply(body))])
    target = info.raw_file(data_dir)
    target.parent.mkdir(parents=True)
    target.write_bytes(PAGE)
    with pytest.raises(CmcsError, match=r"web page.*Delete it"):
        download(info, data_dir)
    assert target.read_bytes() == PAGE

    target.write_bytes(body)
    (target.parent / ".partial-killed").touch()
    download(info, data_dir)
    assert files_in(target.parent) == [target.name]
    assert server.counts() == [0]


def test_nothing_is_fetched_for_a_named_file_or_onto_a_full_disk(
    server, miniature, plan, data_dir, monkeypatch
):
    path = miniature("dsprites")[0]
    urls = [server.offer(reply(path.read_bytes()))]
    download(plan("dsprites", urls=urls, path=path), data_dir)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(CmcsError, match="downloading dsprites needs"):
        download(plan("dsprites", urls=urls), data_dir)
    assert server.counts() == [0]
