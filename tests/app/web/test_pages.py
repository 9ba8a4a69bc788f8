"""Multi-page files and regions, through the API."""

import base64
from io import BytesIO

from PIL import Image

from ...model.reading.writing import document, drawing, mark_sheet, saved, write

PDF = document([drawing("12"), drawing("70")])
PDF_BODY = {"image": base64.b64encode(PDF).decode()}


def test_all_pages_or_one_page_can_be_read(client):
    prediction = client.post("/api/predict", files={"file": PDF}).json()
    assert (prediction["text"], prediction["pages"], [number["page"] for number in prediction["numbers"]]) == (
        "12\n\n70",
        2,
        [0, 1],
    )
    assert client.post("/api/predict", files={"file": PDF}, data={"page": 1}).json()["text"] == "70"
    results = client.post("/api/predict/batch", json={"inputs": [PDF_BODY, PDF_BODY | {"page": 0}]}).json()["results"]
    assert [result["text"] for result in results] == ["12\n\n70", "12"]


def test_single_page_routes_require_the_page_field(client):
    for route, extra_fields in ("inspect", {}), ("compare", {}), ("corrections", {"label": 7, "digit": 2}):
        assert client.post(f"/api/{route}", json=PDF_BODY | extra_fields).json()["field"] == "page"
    assert client.post("/api/inspect", json=PDF_BODY | {"page": 1}).json()["evidence"]["digit"] == 7


def test_region_preview_shows_the_whole_image_in_color(client):
    fields = {"region": [530, 160, 220, 100], "images": True}
    response = client.post("/api/predict", files={"file": saved(mark_sheet())}, data=fields).json()
    preview = Image.open(BytesIO(base64.b64decode(response["picture"].pop("url").partition(",")[2])))
    assert (response["text"], response["picture"]) == ("47", {"width": 800, "height": 520})
    assert (preview.size, preview.mode) == ((800, 520), "RGB")


def test_region_is_rejected_for_strokes(client):
    response = client.post("/api/predict", json={"strokes": write("7"), "region": [0, 0, 5, 5]})
    assert (response.status_code, response.json()["field"]) == (422, "region")
