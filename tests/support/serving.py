"""A real `heldout serve` on loopback, and a receiver for its notifications."""

import json
import os
import re
import signal
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from support.project import PATIENCE, until

FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Serve:
    def __init__(self, project, *arguments, env=None, auth=None):
        self.project, self.arguments, self.env = project, arguments, env
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url,
            auth=auth,
            timeout=PATIENCE,
            trust_env=False,
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self.log = project.root / f"serve-{self.port}.log"

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error):
        self.kill()
        self.http.close()

    def start(self):
        command = ("serve", "configs", "--port", self.port, *self.arguments)
        with self.log.open("w") as log:
            self.process = self.project.start(*command, env=self.env, stdout=log, stderr=log)
        until(lambda: "Serving" in self.output() or self.process.poll() is not None, "serve")
        assert self.process.poll() is None, self.output()
        return self

    def output(self):
        return self.log.read_text()

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        """`kill -9` of everything."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def api(self, method, path, body=None):
        response = self.http.request(method, f"/api{path}", json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def deployment(self, name):
        """The deployment, once it is served."""
        roster = self.project.out / ".heldout" / "roster.json"
        until(lambda: f'"name":"{name}"' in roster.read_text(), f"the deployment {name}")
        return self.api("GET", f"/deployments/name/evaluate/{name}")

    def trigger(self, name, **parameters):
        path = f"/deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.api("POST", path, {"parameters": parameters})["id"]

    def run(self, name, **parameters):
        return self.ended(self.trigger(name, **parameters))

    def flow_run(self, run):
        return self.api("GET", f"/flow_runs/{run}")

    def ended(self, run):
        until(lambda: self.flow_run(run)["state_type"] in FINAL, "the run to end")
        return self.flow_run(run)

    def flow_runs(self, name=None):
        only = {"deployments": {"name": {"any_": [name]}}} if name else {}
        return self.api("POST", "/flow_runs/filter", {**only, "sort": "EXPECTED_START_TIME_ASC"})

    def of_run(self, kind, run):
        """The run's logs, artifacts or task runs."""
        return self.api("POST", f"/{kind}/filter", {kind: {"flow_run_id": {"any_": [run]}}})

    def logged(self, run, pattern):
        def search():
            return re.search(pattern, "\n".join(log["message"] for log in self.of_run("logs", run)))

        return until(search, f"{pattern} in the log")

    def events(self, name):
        only = {
            "event": {"prefix": ["heldout."]},
            "resource": {"id": [f"heldout.evaluation.{name}"]},
        }
        return self.api("POST", "/events/filter", {"filter": only})["events"]

    def add_webhook(self, name, url):
        kind = self.api("GET", "/block_types/slug/custom-webhook")
        only = {"block_schemas": {"block_type_id": {"any_": [kind["id"]]}}}
        document = {
            "name": name,
            "block_type_id": kind["id"],
            "block_schema_id": self.api("POST", "/block_schemas/filter", only)[0]["id"],
            "data": {"name": name, "url": url, "json_data": {"text": "{{body}}"}},
        }
        self.api("POST", "/block_documents/", document)


class Receiver(BaseHTTPRequestHandler):
    """Keeps what is posted to it, and fails at /broken. A GET gives an empty page."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/broken":
            self.server.messages.append(body["text"])
        self.send_response(500 if self.path == "/broken" else 200)
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Elsewhere</title>")

    def log_message(self, *arguments):
        pass


@contextmanager
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.messages, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.about = lambda name: [text for text in server.messages if f"{name} " in text]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
