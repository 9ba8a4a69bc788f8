"""Every operation in the OpenAPI document, for each role. A new route fails here until PERMISSIONS lists it."""

import pytest

ANYONE, AUTHENTICATED, RESOURCE_OWNER, TEACHER = (
    "anyone",
    "anyone with a token",
    "its owner and the teacher",
    "the teacher",
)
PERMISSIONS = {
    ANYONE: """GET /health, GET /api/session, GET /api/presets, GET /api/lessons, GET /api/lessons/{id},
        GET /api/homework/problem, GET /api/models, POST /api/predict, POST /api/predict/batch, POST /api/inspect,
        POST /api/compare, POST /api/backpropagation, POST /api/jobs/preview, POST /api/people""",
    AUTHENTICATED: """GET /api/models/{id}, GET /api/models/{id}/file, GET /api/models/{id}/weights,
        GET /api/models/{id}/mistakes, POST /api/models/{id}/evaluate, POST /api/models, POST /api/gradient-check,
        POST /api/homework, GET /api/jobs, POST /api/jobs, POST /api/sweeps, GET /api/jobs/{id},
        GET /api/jobs/{id}/events, GET /api/jobs/{id}/history.csv, GET /api/datasets, POST /api/datasets,
        GET /api/corrections, POST /api/corrections, GET /api/corrections/file, GET /api/class/drawings,
        POST /api/class/drawings, GET /api/class/board, GET /api/class/board.csv""",
    RESOURCE_OWNER: """PATCH /api/models/{id}, DELETE /api/models/{id}, POST /api/jobs/{id}/cancel,
        DELETE /api/jobs/{id}, GET /api/datasets/{id}, GET /api/datasets/{id}/images, DELETE /api/datasets/{id},
        DELETE /api/corrections/{id}, DELETE /api/class/drawings/{id}""",
    TEACHER: """GET /api/people, PATCH /api/people/{id}, GET /api/class, PATCH /api/class, DELETE /api/people/{id},
        DELETE /api/class, POST /api/class/links""",
}
ROUTES = {tuple(route.split()): level for level, routes in PERMISSIONS.items() for route in routes.split(",")}
ROLE_PERMISSIONS = {
    "guest": [ANYONE],
    "class": [ANYONE, AUTHENTICATED],
    "Bo": [ANYONE, AUTHENTICATED],
    "Ada": [ANYONE, AUTHENTICATED, RESOURCE_OWNER],
    "owner": [*PERMISSIONS],
}


def test_every_route_has_a_permission(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {(method.upper(), path) for path in paths for method in paths[path]} == set(ROUTES)


@pytest.mark.parametrize("role", ROLE_PERMISSIONS)
def test_each_role_accesses_only_its_permitted_routes(start_server, role, seven, model_file, csv_file):
    server = start_server(require_token=True)
    ada, _ = server.join("Ada"), server.join("Bo")
    server.client.patch("/api/class", json={"round_is_open": True})
    ids = {
        "models": ada.post("/api/models", files=model_file).json()["id"],
        "datasets": ada.post("/api/datasets", files=csv_file).json()["id"],
        "jobs": server.train(by=ada, preset="ng", max_evaluations=1)["id"],
        "corrections": ada.post("/api/corrections", json=seven | {"label": 7}).json()["id"],
        "drawings": ada.post("/api/class/drawings", json=seven | {"label": 7}).json()["id"],
        "people": ada.id,
        "lessons": "ng",
    }
    client = server.create_client(role)
    for (method, path), permission in ROUTES.items():
        url = path.format(id=ids.get(path.partition("/{")[0].rpartition("/")[2]))
        status = client.request(method, url, json={} if method in ("POST", "PATCH") else None).status_code
        if permission in ROLE_PERMISSIONS[role]:
            assert status < 300 or status in (409, 422), (method, path, status)
        else:
            assert status == (401 if role == "guest" else 403), (method, path, status)


def test_class_routes_return_409_on_an_unshared_server(client, assert_problem):
    for (method, path), permission in ROUTES.items():
        if "class" in path or "people" in path or permission == TEACHER:
            assert_problem(client.request(method, path.format(id=1), json={}), 409, "no class")
