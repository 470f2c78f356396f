import mimetypes
import re
from pathlib import Path

import pytest

from tests.support.recorded import SAMPLE
from tests.web.support import connect, start
from trio_env.web import server


@pytest.mark.parametrize("spec", ["tests.support.recorded:Script", "policy.safetensors", "."])
def test_a_request_cannot_name_a_module_or_a_path(client, spec):
    file = client.post("/api/files", content=SAMPLE.read_bytes()).json()["id"]
    board = client.get(f"/api/files/{file}", params={"agent": spec})
    for response in (start(client, agent=spec), board):
        assert response.json()["detail"].startswith("an agent must be one of 'random'")


@pytest.mark.parametrize(
    ("bound_to", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("127.0.0.1", {"Host": "[::1]:7777"}, 200),
        ("127.0.0.1", {"Host": "other.test:7777"}, 400),
        ("127.0.0.1", {"Host": "localhost.other.test"}, 400),
        ("127.0.0.1", {"Host": "192.0.2.1:7777"}, 400),
        ("0.0.0.0", {"Host": "192.0.2.1:7777"}, 200),
        ("0.0.0.0", {"Host": "other.test:7777"}, 400),
        ("127.0.0.1", {"Origin": "http://other.test"}, 403),
        ("127.0.0.1", {"Origin": "http://127.0.0.1:8888"}, 403),
        ("127.0.0.1", {"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(bound_to, headers, status):
    client = connect(bound_to)  # called in this process: nothing listens or connects
    for path in ("/", "/api/setup"):
        assert client.get(path, headers=headers).status_code == status


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    for path, kind in (("/main.js", "javascript"), ("/page.css", "css"), ("/", "html")):
        assert client.get(path).headers["Content-Type"].startswith(f"text/{kind}")


def test_the_page_loads_nothing_from_elsewhere_and_parses_no_html(client):
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    assert client.get("/docs").status_code == 404
    for path in Path(server.__file__).with_name("static").iterdir():
        text = client.get(f"/{path.name}").raise_for_status().text
        assert not re.search(r"https?://(?!www.w3.org/)|innerHTML|insertAdjacentHTML", text)
