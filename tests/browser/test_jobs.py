"""Following jobs through their event streams."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.long

MAX_CONNECTIONS_PER_HOST = 6


def test_student_follows_a_job_without_fetching_its_history_again(open_page, start_server):
    server = start_server(require_token=True)
    server.join("Ada").close()
    tab = open_page("#train?preset=ng&max_evaluations=60", url=server.links["Ada"])
    expect(tab("#parameters")).to_have_text("10,285")
    tab("#start").dblclick()
    expect(tab("#run-status")).to_have_text("Finished")
    (job,) = server.client.get("/api/jobs").json()["items"]
    history = server.client.get(f"/api/jobs/{job['id']}").json()["history"]
    assert len(tab("#cost-chart polyline").first.get_attribute("points").split()) == len(history)
    job_requests = [request for request in tab.requests if f"/api/jobs/{job['id']}" in request.url]
    stream_requests = [request for request in job_requests if request.url.endswith("/events?status=true")]
    assert stream_requests
    assert len(job_requests) - len(stream_requests) <= 1  # The summary, if a reopened stream answers 204.
    assert {request.headers["authorization"] for request in job_requests} == {f"Bearer {server.tokens['Ada']}"}


def test_more_tabs_than_connections_follow_one_job(open_page, start_server):
    server = start_server()
    job_id = server.submit(preset="nielsen", epochs=1000)
    tab = open_page(f"#train?runs={job_id}", url=f"{server.url}/")
    pages = [tab.page, *(tab.context.new_page() for _ in range(MAX_CONNECTIONS_PER_HOST))]
    for page in pages:
        page.goto(f"{server.url}/#train?runs={job_id}")
        expect(page.locator("#cost-chart polyline").first).to_have_attribute("points", re.compile(r"\d"))
    pages[-1].click("#cancel")
    for page in pages:
        expect(page.locator("#run-status")).to_have_text("Cancelled")


def test_large_sweep_leaves_connections_free_and_a_deleted_run_is_reported(open_page, start_server):
    server = start_server(cores=1)
    route = "#train?preset=nielsen&epochs=1000&vary=seed&values=" + "+".join(map(str, range(8)))
    tab = open_page(route, url=f"{server.url}/", expected_error="Failed to load resource")
    expect(tab("#parameters")).to_have_text("11,935")
    tab.click_element("#start")
    expect(tab("#runs input:checked")).to_have_count(8)
    expect(tab("#first-layer canvas")).to_have_count(15)
    server.client.delete(f"/api/jobs/{server.client.get('/api/jobs').json()['items'][0]['id']}")
    expect(tab("#train-problem")).to_contain_text("is gone")
    expect(tab("#runs input:checked")).to_have_count(7)
