"""Starting servers on loopback, and generating load for them."""

import json
import shutil
import socket
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from time import perf_counter, sleep

import httpx
import numpy as np
import psutil

DIGITLAB_EXECUTABLE = shutil.which("digitlab", path=sysconfig.get_path("scripts"))
STARTUP_TIMEOUT_SECONDS = 60
SHUTDOWN_TIMEOUT_SECONDS = 30


class Server:
    def __init__(self, process, client):
        self.process, self.client = process, client

    def send_request(self, method, path, **options):
        return self.client.request(method, path, **options).raise_for_status()


@contextmanager
def run_server(*command):
    """Run `command` with a free port as its last argument, and yield the Server once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
        process = psutil.Popen([*map(str, command), str(port)], stdout=subprocess.DEVNULL)
        try:
            deadline = perf_counter() + STARTUP_TIMEOUT_SECONDS
            while not _is_healthy(client):
                if (exit_status := process.poll()) is not None:
                    raise SystemExit(f"The server exited with status {exit_status} during startup: {command}")
                if perf_counter() > deadline:
                    raise SystemExit(f"The server was not healthy within {STARTUP_TIMEOUT_SECONDS} s: {command}")
                sleep(0.01)
            yield Server(process, client)
        finally:
            _stop_process(process)


def _is_healthy(client):
    with suppress(httpx.TransportError):
        return client.get("/health", timeout=5).is_success
    return False


def _stop_process(process):
    """Terminate `process` unless it has exited, and kill it if it does not stop in time."""
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        try:
            process.wait(SHUTDOWN_TIMEOUT_SECONDS)
        except psutil.TimeoutExpired:
            process.kill()
            process.wait()


def run_digitlab_server(home, *options):
    return run_server(DIGITLAB_EXECUTABLE, "serve", "--no-browser", "--home", home, *options, "--port")


def measure_latencies(server, path, body, client_count, request_rate, seconds, tokens=(), should_stop=lambda: False):
    """Return the latency of each request, while each client sends `request_rate` requests per second.

    A latency starts at the request's scheduled time, so that it includes any backlog.
    """
    content, start_time = json.dumps(body).encode(), perf_counter() + 0.1

    def run_client(client_index):
        latencies, headers = [], {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {tokens[client_index]}"} if tokens else {}
        schedule = start_time + np.arange(client_index / client_count, request_rate * seconds) / request_rate
        with closing(HTTPConnection("127.0.0.1", server.client.base_url.port)) as connection:
            for scheduled_time in schedule:
                sleep(max(0, scheduled_time - perf_counter()))
                connection.request("POST", path, content, headers)
                response = connection.getresponse()
                response_body = response.read()
                latencies.append(perf_counter() - scheduled_time)
                if response.status != 200:
                    raise SystemExit(f"{path} returned status {response.status}: {response_body}")
                if perf_counter() > start_time + seconds or should_stop():
                    break  # The latencies so far already include the backlog.
        return latencies

    with ThreadPoolExecutor(client_count) as pool:
        return np.concatenate(list(pool.map(run_client, range(client_count))))
