"""Reading speed, compared with RapidOCR on the labeled datasets in ../shared/data."""

import base64
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import labeled_data
import servers
from comparison import print_comparison, run_in_processes
from harness import print_header, run_interleaved

from digitlab.model.threads import count_usable_cores

CONNECTION_COUNT = 16


def format_accuracy(results):
    return f"{results[0][1]:.1%} right"


def compare_on_one_core(title, dataset_name, target_ratio, round_count):
    calls = {
        "digitlab": ("ocr_engines.measure_digitlab", dataset_name),
        "RapidOCR": ("ocr_engines.measure_rapidocr", dataset_name),
    }
    print_comparison(title, target_ratio, run_in_processes(calls, round_count), format_accuracy)


def compare_http_throughput(round_count):
    """Both servers run one process per core, and share the cores with the clients."""
    samples = labeled_data.load_samples(labeled_data.SHARED_DATA_DIRECTORY / "drawings", "held", 30 * CONNECTION_COUNT)
    encoded_images = (base64.b64encode(sample.source.read_bytes()).decode() for sample in samples)
    bodies = [json.dumps({"image": image}).encode() for image in encoded_images]

    def measure_server(server, _round_index):
        def send_requests(connection_index):
            with closing(HTTPConnection("127.0.0.1", server.client.base_url.port)) as connection:
                for index in range(connection_index, len(bodies), CONNECTION_COUNT):
                    connection.request("POST", "/api/predict", bodies[index], {"Content-Type": "application/json"})
                    texts[index] = json.load(connection.getresponse())["text"]

        texts, start_time = [""] * len(bodies), perf_counter()
        with ThreadPoolExecutor(CONNECTION_COUNT) as pool:
            list(pool.map(send_requests, range(CONNECTION_COUNT)))
        return (perf_counter() - start_time) / len(bodies), labeled_data.compute_accuracy(samples, texts)

    peer_command = sys.executable, Path(__file__).with_name("rapidocr_server.py"), count_usable_cores()
    with (
        TemporaryDirectory() as home,
        servers.run_digitlab_server(home, "--workers", count_usable_cores()) as digitlab_server,
        servers.run_server(*peer_command) as peer_server,
    ):
        benchmarks = {
            "digitlab": partial(measure_server, digitlab_server),
            "RapidOCR": partial(measure_server, peer_server),
        }
        run_interleaved(benchmarks, 1)  # A warm-up round, in which every process loads its networks.
        results = run_interleaved(benchmarks, round_count)
    title = f"a drawn digit over HTTP, {CONNECTION_COUNT} connections"
    print_comparison(title, 2, results, format_accuracy, lambda seconds: f"{1 / seconds:.0f} a second")


ROWS = {
    "sheet": partial(compare_on_one_core, "a mark sheet", "tables", 5),
    "photo": partial(compare_on_one_core, "a 12-megapixel photo of a page", "photo", 3),
    "number": partial(compare_on_one_core, "a cropped number, against its recogniser alone", "cheques", 1),
    "requests": compare_http_throughput,
}


def run_benchmarks(rows, round_count):
    if not labeled_data.SHARED_DATA_DIRECTORY.is_dir():
        print(f"\nSkipping the OCR benchmarks: the labeled datasets are not in {labeled_data.SHARED_DATA_DIRECTORY}.")
        return
    print_header("work", "digitlab", "peer", "ratio", "range", "target", "", "checks: digitlab; peer")
    for row in rows:
        ROWS[row](round_count)
