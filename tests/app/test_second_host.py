"""`--host 0.0.0.0` from another host. Both are network namespaces of this test's own, joined by one cable."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

LAPTOP, PHONE = "10.213.7.1", "10.213.7.2"
FETCH = """
import json, sys, httpx
method, url, token, body = json.loads(sys.argv[1])
headers = {"Authorization": f"Bearer {token}"} if token else {}
response = httpx.request(method, url, headers=headers, json=body, trust_env=False, follow_redirects=True)
is_json = "json" in response.headers["content-type"]
print(json.dumps([response.status_code, response.json() if is_json else response.text]))
"""


def run_ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


@pytest.fixture
def hosts():
    """For each of the two hosts, the command prefix that runs Python on it."""
    names = [f"digitlab-{role}-{os.getpid()}" for role in ("laptop", "phone")]
    with ExitStack() as stack:
        for name in names:
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("Making a network namespace needs Linux, iproute2 and root.")
            stack.callback(run_ip, f"netns delete {name}")
        run_ip(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
        for name, address in zip(names, (LAPTOP, PHONE), strict=True):
            for words in f"address add {address}/24 dev cable", "link set cable up", "link set lo up":
                run_ip(f"-n {name} {words}")
        yield [["ip", "netns", "exec", name, sys.executable] for name in names]


def test_a_student_joins_by_what_the_projector_shows(hosts, tmp_path, seven):
    laptop, phone = hosts

    def fetch_json(host, url, token="", body=None):
        call = json.dumps(["POST" if body else "GET", url, token, body])
        return json.loads(subprocess.check_output([*host, "-c", FETCH, call]))

    serve = ["-m", "digitlab.app", "serve", "--host", "0.0.0.0", "--no-browser", "--home", str(tmp_path)]
    with subprocess.Popen([*laptop, *serve], stdout=subprocess.PIPE, text=True) as server:
        try:
            owner_link, class_link = (re.search(r"http\S+", server.stdout.readline())[0] for _ in range(2))
            address, _, token = owner_link.partition("/?token=")
            _, projector = fetch_json(laptop, f"{address}/api/class", token)
            (invitation,) = projector["invitations"]
            url = invitation["address"]
            assert (url, invitation["link"]) == (f"http://{LAPTOP}:8000", class_link)
            assert fetch_json(laptop, f"{address}/api/session", token)[1]["address"] == url
            assert url in fetch_json(laptop, f"{address}/api/jobs/preview", token, {"preset": "ng"})[1]["curl"]

            assert "Join the class" in fetch_json(phone, f"{url}/join")[1]
            assert fetch_json(phone, f"{url}/api/jobs")[0] == 401
            assert fetch_json(phone, f"{url}/api/people", class_link.partition("token=")[2], {"name": "Ada"})[0] == 201
            _, bo = fetch_json(phone, f"{url}/api/people", body={"name": "Bo", "code": projector["code"]})
            assert fetch_json(phone, f"{url}/api/corrections", bo["token"], seven | {"label": 7})[0] == 201
        finally:
            server.terminate()
