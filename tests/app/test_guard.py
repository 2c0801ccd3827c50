"""The guards, on a server of our own and without a browser."""

import asyncio
import signal
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from driving import running_app
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from agreekit.app.guard import Guard
from agreekit.app.uploads import safe_name

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def test_only_the_token_with_our_host_and_origin_gets_in(tmp_path):
    with running_app(tmp_path) as (app, address):
        url = urlsplit(address)

        def get(path, **headers):
            connection = HTTPConnection(url.hostname, url.port, timeout=20)
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            connection.close()
            return response

        own, websocket = f"http://{url.netloc}", f"{url.path}websocket/"
        assert url.hostname == "127.0.0.1"
        assert (page := get(url.path)).status == 200
        assert "default-src 'none'" in page.getheader("Content-Security-Policy")
        assert page.getheader("Referrer-Policy") == "no-referrer"
        assert get(websocket, Origin=own, **UPGRADE).status == 101
        refused = [
            get("/"),
            get("/static/app.js"),
            get("/download/a/b"),
            get(f"{url.path[:-2]}!/"),
            get(url.path, Host=f"other.invalid:{url.port}"),
            get(url.path, Origin="http://other.invalid"),
            get(url.path, Origin="null"),
            get("/websocket/", Origin=own, **UPGRADE),
            get(websocket, **UPGRADE),
            get(websocket, Origin=f"{own}0", **UPGRADE),
            get(websocket, Origin=own, Host="other.invalid", **UPGRADE),
        ]
        assert [response.status for response in refused] == [403] * len(refused)
        app.send_signal(signal.SIGINT)
        assert app.wait(20) == 130
        assert list(tmp_path.iterdir()) == []


def test_the_limit_counts_the_bytes_received_over_all_files_of_an_upload():
    kept = []

    async def store(request):
        kept.extend([chunk async for chunk in request.stream()])
        return PlainTextResponse("OK")

    guard = Guard(Starlette(routes=[Route("/{job}", store, methods=["POST"])]), port=1, upload_bytes=10)

    def post(job, size):
        sent, headers = [], [(b"host", b"127.0.0.1:1"), (b"content-length", b"1")]
        scope = {"type": "http", "method": "POST", "path": urlsplit(guard.address).path + job, "headers": headers}

        async def receive():
            return {"type": "http.request", "body": b"x" * size}

        async def send(message):
            sent.append(message)

        asyncio.run(guard(scope, receive, send))
        (status,) = (message["status"] for message in sent if "status" in message)
        return status

    assert [post("a", 6), post("a", 6), post("b", 10), post("c", 11)] == [200, 413, 200, 413]
    assert len(b"".join(kept)) == 16


@pytest.mark.parametrize(
    ("given", "kept"),
    [("Åse B.csv", "Åse B.csv"), ("../../a.csv", "a.csv"), ("C:\\x\\a.csv", "a.csv"), ("..", "ratings"), ("a\n", "a_")],
)
def test_an_uploaded_name_cannot_leave_its_folder(given, kept):
    assert safe_name(given) == kept


def test_a_port_in_use_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = run("app", "--no-browser", "--port", taken.getsockname()[1])
    assert (ran.status, "in use" in ran.err) == (1, True)
