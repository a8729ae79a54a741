"""What a server with default settings gives away, and to whom."""

import http.client

import psutil
import pytest

from heldout.flows.serving.guard import Guard
from heldout.flows.serving.process import Site
from support.project import BETTER, Project, own
from support.serving import Serve, free_port, receiver

FROM_ANOTHER_PAGE = """async ([api, report]) => {
    const works = promise => promise.then(() => true, () => false);
    const loads = element => new Promise((resolve, reject) => {
        Object.assign(element, {onload: resolve, onopen: resolve, onerror: reject});
    });
    const script = Object.assign(document.createElement("script"), {src: report});
    const body = new Blob([JSON.stringify({name: "planted", value: 1})]);
    await works(fetch(`${api}/variables/`, {method: "POST", mode: "no-cors", body}));
    return Promise.all([
        fetch(`${api}/admin/settings`),
        fetch(report),
        loads(document.head.appendChild(script)),
        loads(new WebSocket(`${api.replace("http", "ws")}/events/out`, "prefect")),
    ].map(works));
}"""


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("guards"))
    project.heldout("run", project.config("e", BETTER + own("Plain")), "--no-server")
    with Serve(project) as serve:
        yield serve


@pytest.fixture(scope="module")
def run(serve):
    (folder,) = serve.project.runs("e")
    return f"/reports/e/{folder.name}"


def status_of(serve, path, **headers):
    """Unlike other clients, this one sends the path as it is written."""
    connection = http.client.HTTPConnection("127.0.0.1", serve.port, timeout=120)
    connection.request("GET", path, headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_it_listens_on_loopback_alone_and_sends_no_telemetry(serve):
    sockets = [each for process in serve.family() for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    settings = serve.api("GET", "/admin/settings")
    assert settings["server"]["analytics_enabled"] is False
    assert settings["cloud"]["enable_orchestration_telemetry"] is False
    assert all(process.environ()["DO_NOT_TRACK"] == "1" for process in serve.family()[1:])


def test_a_page_on_another_origin_gets_nothing(serve, run, browser):
    page = browser.new_page()
    with receiver() as elsewhere:
        page.goto(elsewhere.url)
        targets = [f"{serve.url}/api", f"{serve.url}{run}/result.json"]
        assert page.evaluate(FROM_ANOTHER_PAGE, targets) == [False] * 4
        assert serve.api("POST", "/variables/filter", {}) == []
        page.set_content(f'<a href="{serve.url}{run}/report.html">A link still works</a>')
        with page.expect_navigation() as followed:
            page.click("a")
    assert followed.value.status == 200
    fetches = "url => fetch(url).then(() => true, () => false)"
    assert page.evaluate(fetches, f"{serve.url}/api/health") is False
    page.close()


@pytest.mark.parametrize("path", ["/api/admin/settings", "/reports/", "/"])
def test_only_its_own_names_and_origin_are_answered(serve, path):
    for host in ("evil.example", "localhost.evil.example", "evil.example@localhost", "", "["):
        assert status_of(serve, path, Host=f"{host}:{serve.port}") in (400, 403)
    for origin in ("null", "http://evil.example", "http://127.0.0.1:1"):
        assert status_of(serve, path, Origin=origin) == 403
    own_name = f"localhost:{serve.port}"
    assert status_of(serve, path, Host=own_name, Origin=f"http://{own_name}") == 200


def test_only_reports_and_results_are_served(serve, run):
    out = serve.project.out
    (folder,) = serve.project.runs("e")
    model = next(path for path in (folder / "models").rglob("*") if path.is_file())
    (serve.project.root / "result.json").write_text("secret")
    (out / "linked/file").mkdir(parents=True)
    (out / "linked/file/result.json").symlink_to(model)
    (out / "linked/folder").symlink_to(serve.project.root)
    for path in ("/reports/index.html", f"{run}/report.html", f"{run}/result.json"):
        assert status_of(serve, path) == 200
    for path in (
        f"{run}/predictions.parquet",
        f"{run}/{model.relative_to(folder)}",
        f"{run}/",
        "/reports/.heldout/roster.json",
        "/reports/.././result.json",
        "/reports/%2e%2e/%2e/result.json",
        "/reports/e/..%2f..%2fresult.json",
        "/reports/e/%00/result.json",
        f"/reports/{serve.project.root}/result.json",
        "/reports/linked/file/result.json",
        "/reports/linked/folder/result.json",
    ):
        assert status_of(serve, path) == 404, path


@pytest.mark.parametrize("secret", [None, "user:", "user:pässword"])
def test_another_host_needs_a_usable_password(tmp_path, secret):
    env = secret and {"PREFECT_SERVER_API_AUTH_STRING": secret}
    project = Project(tmp_path)
    options = ("--host", "0.0.0.0", "--port", free_port())
    done = project.heldout("serve", project.config("e"), *options, env=env)
    assert done.returncode == 2
    assert "a password" in done.stderr


@pytest.mark.parametrize(
    ("host", "on_loopback", "in_public"),
    [("[::1]:4200", True, True), ("192.0.2.7:4200", False, True), ("evil.example", False, False)],
)
def test_a_public_server_answers_to_addresses_but_not_to_any_name(host, on_loopback, in_public):
    def answers(public):
        guard = Guard(None, Site(prefect=None, public=public))
        return guard.refusal({"headers": [(b"host", host.encode())]}) is None

    assert (answers(public=False), answers(public=True)) == (on_loopback, in_public)
