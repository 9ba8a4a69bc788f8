"""Real servers on loopback, each with a home of its own."""

import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest

from digitlab.model.threads import configure_process, count_usable_cores

configure_process()  # On a busy machine, BLAS's own threads make the tests ten times slower.
# Started in the background, the tests would ignore Ctrl-C, and so would the commands that they interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Limits the cores that the server and its workers see.
SET_AFFINITY_CODE = "import os; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{}])"
SERVE_CODE = "from digitlab.app.server import serve; serve(open_browser=False, home={!r}, **{!r})"


def wait_until(condition, seconds=60):
    """Return the first true result of condition()."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out after {seconds} s."
        time.sleep(0.02)
    return result


class Server:
    """`options` go to serve(). `prelude` is Python that runs in its process first.

    `url` has no final slash, and `client` calls as the owner. With require_token=True, `tokens` and `links` have
    the keys "owner" and "class". After stop() or kill(), start() uses the same port and home.
    """

    wait_until = staticmethod(wait_until)

    def __init__(self, home, prelude="", cores=None, **options):
        if cores and (sys.platform != "linux" or count_usable_cores() < cores):
            pytest.skip(f"This needs Linux, and {cores} cores.")
        self.home, self.options = home, {"port": 0} | options
        self.prelude = f"{SET_AFFINITY_CODE.format(cores)}\n{prelude}" if cores else prelude
        self.log = home.with_name(f"{home.name}-{id(self)}.log")
        self.process = self.client = None
        self.links, self.tokens = {}, {}

    def start(self):
        code = f"{self.prelude}\n{SERVE_CODE.format(str(self.home), self.options)}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([sys.executable, "-P", "-c", code], stdout=log, stderr=log)
        wait_until(lambda: "Ctrl-C" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.links |= zip(("owner", "class"), re.findall(r"http://\S+", self.output), strict=False)
        self.tokens |= {role: link.partition("token=")[2] for role, link in self.links.items()}
        self.options["port"] = httpx.URL(self.links["owner"]).port
        self.url = f"http://127.0.0.1:{self.options['port']}"
        self.client = self.create_client("owner")
        self.client.get("/health").raise_for_status()
        return self

    def join(self, name):
        """Return a client for a new student, with their `id`. Their token is then in `tokens`, under the name."""
        with self.create_client("class") as class_client:
            person = class_client.post("/api/people", json={"name": name}).raise_for_status().json()
        self.tokens[name], self.links[name] = person["token"], f"{self.url}/?token={person['token']}"
        client = self.create_client(name)
        client.id = person["id"]
        return client

    def create_client(self, role):
        headers = {"Authorization": f"Bearer {token}"} if (token := self.tokens.get(role)) else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    @property
    def output(self):
        return self.log.read_text()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self, signal_number=signal.SIGTERM):
        """Signal the server alone, and fail if any of its processes stays behind."""
        if self.client:
            self.client.close()
        if self.process.poll() is None:
            children = self.children()
            self.process.send_signal(signal_number)
            self.process.wait(30)
            wait_until(lambda: not any(map(is_alive, children)), 30)

    def kill(self):
        self.stop(getattr(signal, "SIGKILL", signal.SIGTERM))

    def submit(self, by=None, **settings):
        """Queue a job, as the owner or `by` another client, and return its id."""
        reply = (by or self.client).post("/api/jobs", json=settings)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def wait_for(self, job_id, condition=lambda job: job["status"] not in ("queued", "running")):
        """Return the job once it meets the condition: by default, once it has ended."""
        return wait_until(lambda: condition(job := self.client.get(f"/api/jobs/{job_id}").json()) and job, 300)

    def train(self, **settings):
        """Run a job to its success and return it."""
        job = self.wait_for(self.submit(**settings))
        assert job["status"] == "succeeded", job["error"]
        return job


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server without login for all tests, which must not count on an empty home nor leave jobs running."""
    shared = Server(tmp_path_factory.mktemp("shared") / "home").start()
    yield shared
    shared.stop()
    assert "Traceback" not in shared.output, shared.output


@pytest.fixture(scope="session")
def client(server):
    return server.client


def _provide_server_factory(tmp_path_factory):
    """Yield a factory of servers: start_server(require_token=True), start_server(home=..., workers=2)."""
    servers = []

    def start(home=None, **options):
        servers.append(Server(home or tmp_path_factory.mktemp("server") / "home", **options))
        return servers[-1].start()

    yield start
    for started in servers:
        started.stop()


start_server = pytest.fixture(_provide_server_factory, name="start_server")
start_module_server = pytest.fixture(_provide_server_factory, name="start_module_server", scope="module")
