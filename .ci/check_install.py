"""Check that an installed digitlab serves, predicts and trains in a directory with its own model.py and app.py.

Usage: python .ci/check_install.py PATH/TO/digitlab
"""

import base64
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SEVEN = [[[10, 10], [70, 10], [35, 110]]]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch_url(url: str, body: object = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    with OPENER.open(urllib.request.Request(url, data, {"Content-Type": "application/json"}), timeout=60) as reply:
        content: bytes = reply.read()
    return content


def wait_until(description: str, condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.2)
    sys.exit(f"Timed out waiting for {description}.")


def check_server(url: str) -> None:
    wait_until("the server", lambda: fetch_url(f"{url}/health"))
    assert b"<canvas" in fetch_url(url)
    for path in filter(Path.is_file, (ROOT / "static").rglob("[!.]*")):
        assert fetch_url(f"{url}/{path.relative_to(ROOT).as_posix()}") == path.read_bytes(), path
    assert b"data:image/png" in fetch_url(f"{url}/api/lessons/own-digits")
    for asset in re.findall(r'(?:src|href)="(/[^"]+)"', fetch_url(f"{url}/docs").decode()):
        assert fetch_url(url + asset), asset

    def get_ended_job() -> Any:
        state = json.loads(fetch_url(f"{url}/api/jobs/{started['id']}"))
        return state["status"] not in ("queued", "running") and state

    started = json.loads(fetch_url(f"{url}/api/jobs", {"preset": "quick"}))
    job = wait_until("the job", get_ended_job)
    assert job["status"] == "succeeded", job["error"]
    for model in ("best", "quick", "nielsen", "ng", job["model"]):
        reading = json.loads(fetch_url(f"{url}/api/predict", {"strokes": SEVEN, "model": model, "length": 1}))
        assert len(reading["text"]) == 1 and (model in ("nielsen", "ng") or reading["text"] == "7"), reading
    photo = base64.b64encode((ROOT / "tests/model/reading/heic/472.heic").read_bytes()).decode()
    assert json.loads(fetch_url(f"{url}/api/predict", {"image": photo}))["text"] == "472"
    assert fetch_url(f"{url}/api/models/best/file?format=onnx")


def main(command: Path, directory: Path) -> None:
    for name in ("model.py", "app.py"):
        (directory / name).write_text("raise SystemExit('digitlab imported a module of the user')")
    home = ["--home", str(directory / "home")]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([command, "serve", "--port", str(port), "--no-browser", *home], cwd=directory) as server:
        try:
            check_server(f"http://127.0.0.1:{port}")
        finally:
            server.terminate()
    subprocess.run(
        [command, "train", "nielsen", "--epochs", "1", "--output", "a.mat", *home], cwd=directory, check=True
    )
    subprocess.run([command, "evaluate", "a.mat", *home], cwd=directory, check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).absolute(), Path(temporary))
