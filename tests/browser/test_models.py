import pytest
from playwright.sync_api import expect

from digitlab.model.core.pretrained import load_pretrained_model

from ..model.interop.files import encode_npy

pytestmark = pytest.mark.long

MARKUP = "<img src=x onerror=alert(1)> & 'so' on"


def test_model_is_described_and_evaluated_on_any_dataset(open_page, device, client):
    tab = open_page("#models?model=quick", device)
    expect(tab("#model-layers")).to_contain_text("Convolution")
    expect(tab("#exports li:has(:disabled)")).to_contain_text([".mat", "JSON"])
    tab.click_element("#model-list [data-key=ng]")
    expect(tab("#model-figures")).to_contain_text("10,285")
    expect(tab("#model-settings")).to_contain_text("TNC")
    expect(tab("#delete-model")).to_be_hidden()
    expect(tab("#trial [name=dataset]")).to_have_value("ex4")
    tab("#trial [name=split]").select_option("train")
    tab("#trial [name=l2]").fill("3")
    tab("#trial [name=l2]").blur()
    result = client.post("/api/models/ng/evaluate", json={"dataset": "ex4", "split": "train", "l2": 3}).json()
    expect(tab("#evaluation-figures dd")).to_have_text([f"{result['accuracy']:.2%}", f"{result['cost']:.6f}", "5,000"])
    expect(tab("#confusion button")).to_have_text([str(cell) for row in result["confusion"] for cell in row])


def test_confusion_cell_lists_images_that_open_in_draw(open_page, device):
    tab = open_page("#models?model=nielsen", device)
    expect(tab("#mistakes li")).to_have_count(20)
    tab.click_element("#more-mistakes")
    expect(tab("#mistakes li")).to_have_count(40)
    tab.click_element("#confusion [aria-label$='written as 4 and read as 9']")
    expect(tab("#gallery-title")).to_have_text("Written as 4, read as 9")
    expect(tab("#mistakes strong").last).to_have_text("4→9")
    tab.click_element("#mistakes button >> nth=0")
    expect(tab("#model")).to_have_value("nielsen")
    expect(tab("#answer")).to_have_text("9")
    expect(tab("#backdrop canvas")).to_be_in_viewport()
    tab.page.go_back()
    expect(tab("#gallery-title")).to_have_text("Written as 4, read as 9")


def test_cell_selected_during_a_slow_list_request_stays_open(open_page):
    tab = open_page("#models?model=nielsen")
    expect(tab("#mistakes li")).to_have_count(20)
    tab.open_view("draw")
    with tab.hold_requests("**/api/datasets*") as held_routes:
        tab.open_view("models")
        tab.wait_until(lambda: held_routes)
        tab.click_element("#confusion [aria-label$='written as 7 and read as 2']")
        tab("#model-list").evaluate("list => list.replaceChildren()")  # Makes the arrival of the list observable.
    expect(tab("#model-list")).to_contain_text("nielsen")
    expect(tab("#confusion [aria-pressed=true]:visible")).to_have_attribute("data-cell", "72")


def test_delete_targets_the_confirmed_model_despite_a_concurrent_import(open_page, server):
    model_id = server.train(preset="ng", max_evaluations=1, name="to delete")["model"]
    tab = open_page(f"#models?model={model_id}")
    expect(tab("#mistakes li")).to_have_count(20)
    content = server.client.get("/api/models/ng/file?format=mat").content
    with tab.hold_requests("**/api/models"):
        tab.choose_files("#import", {"name": "arriving.mat", "mimeType": "text/plain", "buffer": content})
        tab.click_element("#delete-model")
    expect(tab("#model-name")).to_have_text("arriving")
    tab.click_element("#confirm [value=delete]")
    expect(tab("#model-list")).not_to_contain_text("to delete")
    expect(tab("#model-list")).to_contain_text("arriving")


def test_exporting_importing_renaming_and_deleting(open_page, device, client):
    tab = open_page("#models?model=ng", device)
    tab.click_element("summary >> text=Export")
    content = tab.download_file("#exports a >> text=.mat")
    tab.choose_files("#import", {"name": "homework.mat", "mimeType": "text/plain", "buffer": content})
    expect(tab("#model-name")).to_contain_text("homework")
    imported = client.get("/api/models").json()["items"][0]
    expect(tab("#model-notes p")).to_have_text(imported["notes"])
    expect(tab("#model-figures")).to_contain_text(f"{imported['test_accuracy']:.2%}")
    expect(tab("#model-figures")).to_be_in_viewport()

    tab.click_element("#rename")
    tab("#new-name").fill(MARKUP)
    tab.click_element("#renaming >> text=Save")
    expect(tab("#model-name")).to_have_text(MARKUP)
    tab.click_element("#delete-model")
    tab.click_element("#confirm [value=keep]")
    expect(tab("#model-list")).to_contain_text(MARKUP)
    expect(tab("#mistakes li:visible")).to_have_count(20)  # No request for this model is pending.
    tab.click_element("#delete-model")
    tab.click_element("#confirm [value=delete]")
    expect(tab("#model-list")).not_to_contain_text(MARKUP)
    assert client.get(f"/api/models/{imported['id']}").status_code == 404


def test_import_scrolls_back_up_to_the_new_model(open_page, start_server):
    server = start_server()
    content = server.client.get("/api/models/ng/file?format=mat").content
    tab = open_page("#models?model=ng", url=f"{server.url}/", viewport={"width": 1366, "height": 500})
    expect(tab("#mistakes li")).to_have_count(20)
    tab.click_element("summary >> text=Export")
    tab("#exports").evaluate("list => list.scrollIntoView()")
    expect(tab("#model-figures")).not_to_be_in_viewport()
    tab("#weights-file").set_input_files({"name": "ng.mat", "mimeType": "", "buffer": content})
    expect(tab("#model-name")).to_be_focused()
    expect(tab("#mistakes li")).to_have_count(20)
    assert tab("#model-name").bounding_box()["y"] > -1


def test_invalid_weights_file_shows_an_error(open_page):
    tab = open_page("#models?model=ng", expected_error="status of 422")
    with tab.page.expect_response("**/api/models") as response_info:
        tab.choose_files("#import", {"name": "notes.mat", "mimeType": "text/plain", "buffer": b"notes"})
    expect(tab("#import-problem")).to_have_text(response_info.value.json()["detail"])


def test_markup_in_names_is_escaped_in_every_view(open_page, server):
    job = server.train(preset="ng", max_evaluations=5, name=MARKUP)
    tab = open_page(
        f"#train?runs={job['id']}", "touch", expected_error="404"
    )  # Requests may be pending at the deletion.
    expect(tab("#run-name")).to_have_text(MARKUP)
    expect(tab("#runs")).to_contain_text(MARKUP)
    tab.click_element("#use-result")
    expect(tab("#model option:checked")).to_have_text(MARKUP)
    tab.click_element("[aria-label='A three']")
    tab.click_element("#look-inside")
    tab.click_element("#compare-tab")
    expect(tab("#rivals")).to_contain_text(MARKUP)
    expect(tab("img[src=x]")).to_have_count(0)
    server.client.delete(f"/api/models/{job['model']}")


def test_student_imports_arrays_and_copies_them_with_other_options(open_page, start_server):
    server = start_server(require_token=True)
    server.join("Ada").close()
    tab = open_page("#models?model=ng", url=server.links["Ada"])
    expect(tab("#model-name")).to_have_text("ng")
    arrays = [
        array
        for layer in load_pretrained_model("nielsen").network.weighted_layers
        for array in (layer.weights, layer.biases)
    ]
    files = zip(["W1", "b1", "W2", "b2"], arrays, strict=True)
    tab.choose_files(
        "#import", *({"name": f"{name}.npy", "mimeType": "", "buffer": encode_npy(array)} for name, array in files)
    )
    expect(tab("#model-notes")).to_contain_text("Activation: sigmoid")
    tab.click_element("#open-choices summary")
    tab("[name=activation]").select_option("tanh")
    tab("#choose-otherwise").dblclick()
    expect(tab("#model-notes")).to_contain_text("Activation: tanh, as you chose")
    expect(tab("#model-layers")).to_contain_text("Tanh")
    expect(tab("#model-list button:has-text('imported')")).to_have_count(2)
