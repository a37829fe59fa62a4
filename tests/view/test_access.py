"""Who gets an answer from the server, asked over real HTTP."""

import http.client
import json
import shutil
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import viewing

from roomfix.cli.main import main
from roomfix.io.runs import write_run
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.site.site import Site
from roomfix.site.writer import write_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    path, along = tmp_path_factory.mktemp("access") / "site", np.arange(0, 8, 0.1)
    trajectory = SurveyTrajectory(
        np.column_stack([along, 0 * along]), np.zeros(80, int), np.repeat([0, 1], 40)
    )
    write_site(path, ["hall", "kitchen"], (0.0,), [trajectory], {})
    return path


@pytest.fixture(scope="module")
def address(site):
    with viewing(site) as printed:
        yield printed


def ask(address, path, body=None, **headers):
    """Always on loopback, whatever name the address has."""
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    response.content = response.read()
    connection.close()
    return response


def test_by_default_it_is_on_loopback_and_needs_no_token(address):
    assert urlsplit(address)[1:4] == (f"127.0.0.1:{urlsplit(address).port}", "/", "")
    page = ask(address, "/", Host="localhost:9000")
    assert page.status == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""])
def test_another_host_name_is_refused(address, host):
    assert ask(address, "/api/site", Host=host).status == 421


def test_only_the_page_itself_can_edit_or_move_a_robot(address, site):
    own, revision = address.rstrip("/"), json.loads(ask(address, "/api/site").content)["revision"]
    edit = {"revision": revision, "edits": [{"kind": "rename", "room": "hall", "name": "porch"}]}
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://other.example"}, {"Origin": f"{own}1"}):
        assert ask(address, "/api/site/save", edit, **headers).status == 403
        assert ask(address, "/api/live/goto", {"robot": "/", "room": "hall"}, **headers).status == 403
    assert ask(address, "/api/site/save").status in (404, 405)
    assert ask(address, "/api/live", Sec_Fetch_Site="cross-site").status == 403
    assert Site.read(site).rooms == ("hall", "kitchen")
    assert ask(address, "/api/site/save", edit, Origin=own).status == 200
    assert "porch" in Site.read(site).rooms


def test_it_serves_nothing_but_the_page_and_what_it_was_given(address, site):
    for path in ("/../access.py", "/%2e%2e/access.py", "/site.yaml", f"/{site}/site.yaml"):
        assert ask(address, path).status == 404
    for bag, status in ((0, 422), (-1, 422), (site, 400)):
        assert ask(address, f"/api/frame?bag={bag}&stamp=0").status == status


def test_bad_requests_are_refused_with_their_cause(address):
    own = {"Origin": address.rstrip("/")}
    assert ask(address, "/api/site/preview", [1], **own).content == b"request: Input should be an object"
    assert ask(address, "/api/site/preview", {"edits": []}, **own).content.startswith(b"revision: ")
    assert b"finite" in ask(address, "/api/frame?bag=0&stamp=nan").content
    assert ask(address, "/api/site/moment?point=80").status == 422
    assert ask(address, "/api/site/preview", {}, Content_Length="50000000", **own).status == 413


def test_on_another_address_it_needs_the_token_that_it_prints(site):
    with viewing(site, "--host=0.0.0.0") as address:
        query = urlsplit(address).query
        for path in ("/", "/main.js", "/api/site", "/?token=", "/?token=wrong", "/?token=%C3%A9"):
            assert ask(address, path).status == 401
        welcome = ask(address, f"/?{query}")
        assert (welcome.status, welcome.headers["Location"]) == (303, "/")
        cookie, *attributes = welcome.headers["Set-Cookie"].split("; ")
        assert {"HttpOnly", "SameSite=lax"} <= set(attributes)
        assert ask(address, "/api/site", Cookie=cookie, Host=urlsplit(address).netloc).status == 200
        assert ask(address, "/api/site", Cookie=cookie, Host="other.example").status == 421
        assert ask(address, "/api/site/undo", {"revision": ""}, Cookie=cookie, Origin="null").status == 403


def test_the_command_names_what_it_cannot_use(site, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, complaint in (
            ([tmp_path], "is no site"),
            ([site, tmp_path], "is no bag, and no result"),
            ([site, "--reference", tmp_path / "truth.tum"], "does not exist"),
            ([site, "--port", taken.getsockname()[1]], "name another --host or --port"),
        ):
            assert main(["view", *map(str, arguments)]) == 1
            assert complaint in capsys.readouterr().err


def test_it_tells_runs_of_one_name_apart_and_says_that_goals_do_not_fit(site, tmp_path):
    site = shutil.copytree(site, tmp_path / "site")
    (site / "goals.csv").write_text("room,x,y\nkitchen,50,50\n")
    for folder in ("before", "after"):
        write_run(tmp_path / folder, "run", [])
    with viewing(site, tmp_path / "before", tmp_path / "after") as address:
        given, shown = (json.loads(ask(address, f"/api/{path}").content) for path in ("given", "site"))
    assert [one["label"] for one in given["recordings"]] == [
        f"{tmp_path}/before/run",
        f"{tmp_path}/after/run",
    ]
    assert "line 2: that is not in kitchen" in shown["findings"][0]["reason"]


def test_a_reference_of_no_run_is_refused(site, tmp_path, capsys):
    for name in ("east", "west"):
        write_run(tmp_path, name, [])
    (reference := tmp_path / "mocap.txt").touch()
    assert main(["view", str(site), str(tmp_path), "--reference", str(reference), "--port=0"]) == 1
    assert "the runs given are east, west" in capsys.readouterr().err
