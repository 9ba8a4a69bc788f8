"""End-to-end timings of the server and the command line, on a typical input and on one ten times as large."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np
import psutil
import workloads
from harness import format_duration, measure_seconds, print_header, print_row, run_command, run_interleaved
from servers import DIGITLAB_EXECUTABLE, measure_latencies, run_digitlab_server

from digitlab.app.store.store import Store
from digitlab.model.core.builtin import load_ex4
from digitlab.model.training.loop import train
from digitlab.model.training.settings import Settings

PRESETS = ("ng", "nielsen", "quick")
STUDENT_COUNT = 30
TYPICAL_POINT_COUNT = 100  # In the strokes of one drawing.


def report_scaling(title, typical_size, prepare_benchmark, round_count, target=""):
    """Print a row with the times at `typical_size` and at ten times that size.

    `prepare_benchmark` takes a size, and returns a function that runs once and returns its seconds.
    """
    timers = {size: prepare_benchmark(size) for size in (typical_size, 10 * typical_size)}
    results = run_interleaved({size: lambda _, timer=timer: timer() for size, timer in timers.items()}, round_count)
    typical, large = map(median, results.values())
    growth = f"{large / typical:.1f}×"
    print_row(title.format(f"{typical_size:,}"), format_duration(typical), format_duration(large), growth, target)


def report_value(title, value, target):
    print_row(title, value, "", "", target)


def create_timer(function, *arguments, **options):
    return partial(measure_seconds, function, *arguments, **options)


@contextmanager
def run_warmed_up_server():
    with TemporaryDirectory() as home, run_digitlab_server(home) as server:
        server.send_request("POST", "/api/predict", json=workloads.build_drawing_body(TYPICAL_POINT_COUNT))
        yield server


@contextmanager
def run_job(server, **settings):
    """Submit a job, yield a function that fetches its current state, and delete the job afterwards."""
    path = server.send_request("POST", "/api/jobs", json=settings).headers["Location"]
    yield lambda: server.send_request("GET", path).json()
    server.send_request("DELETE", path)


def wait_for_first_metrics(fetch_job):
    while not (job := fetch_job())["history"]:
        assert not job["error"], job["error"]
        sleep(0.01)


def benchmark_startup(round_count):
    def measure_first_prediction(home):
        start_time = perf_counter()
        with run_digitlab_server(home) as server:
            server.send_request("POST", "/api/predict", json=workloads.build_drawing_body(TYPICAL_POINT_COUNT))
            return perf_counter() - start_time

    def prepare_startup(job_count):
        return partial(measure_first_prediction, homes[job_count])

    def prepare_listing(resource, job_count):
        return create_timer(servers[job_count].send_request, "GET", f"/api/{resource}?limit=1000")

    with TemporaryDirectory() as directory, ExitStack() as stack:
        homes = {job_count: Path(directory, str(job_count)) for job_count in (100, 1000)}
        for job_count, home in homes.items():
            workloads.create_finished_jobs(home, job_count)
        report_scaling("start to first answer, {} jobs", 100, prepare_startup, round_count, "1.5 s")
        servers = {job_count: stack.enter_context(run_digitlab_server(home)) for job_count, home in homes.items()}
        for resource in ("jobs", "models"):
            report_scaling(f"listing all of {{}} {resource}", 100, partial(prepare_listing, resource), round_count)


def benchmark_commands(round_count):
    def prepare_read(file_count):
        return create_timer(run_command, DIGITLAB_EXECUTABLE, "read", "--home", directory, *[image_path] * file_count)

    with TemporaryDirectory() as directory:
        (image_path := Path(directory, "digit.jpg")).write_bytes(workloads.build_photo(0.1))
        report_scaling("`digitlab read`, {} file", 1, prepare_read, round_count, "0.7 s")
    help_seconds = median(measure_seconds(run_command, DIGITLAB_EXECUTABLE, "--help") for _ in range(round_count))
    report_value("`digitlab --help`", format_duration(help_seconds), "0.3 s")


def benchmark_jobs(round_count):
    def measure_first_metrics(unit_count):
        sleep(1)  # The pause between two clicks of a user.
        start_time = perf_counter()
        with run_job(server, preset="nielsen", sizes=[784, unit_count, 10]) as fetch_job:
            wait_for_first_metrics(fetch_job)
            return perf_counter() - start_time

    with run_warmed_up_server() as server:
        title = "a job's first point, {} hidden units"
        report_scaling(title, 15, lambda unit_count: partial(measure_first_metrics, unit_count), round_count, "0.5 s")
    load_ex4()  # Also loads MNIST.
    for preset in PRESETS:
        fraction = measure_evaluation_fraction(preset)
        report_value(f"`{preset}`: evaluation along the way", f"{fraction:.0%} of the run", "25%")


def measure_evaluation_fraction(preset):
    """Between the first and the second-to-last progress report, all time outside training counts as evaluation."""
    timestamps = []
    train(Settings(preset=preset), report=lambda metrics, _: timestamps.append((perf_counter(), metrics.train_seconds)))
    total_seconds, train_seconds = np.subtract(timestamps[-2], timestamps[0])
    return 1 - train_seconds / total_seconds


def benchmark_latency(round_count):
    def report_p99(title, path, client_count, request_rate, target=""):
        def measure_p99(point_count):
            body, seconds = workloads.build_drawing_body(point_count), max(2, round_count)
            return np.percentile(measure_latencies(server, path, body, client_count, request_rate, seconds), 99)

        report_scaling(
            f"p99, {{}} points: {title}", TYPICAL_POINT_COUNT, lambda size: partial(measure_p99, size), 1, target
        )

    with run_warmed_up_server() as server:
        report_p99("30 people, 10 requests a second each", "/api/predict", 30, 10, "100 ms")
        report_p99("one person", "/api/predict", 1, 40)
        with run_job(server, preset="quick", epochs=1000) as fetch_job:
            wait_for_first_metrics(fetch_job)
            report_p99("one person, during training", "/api/predict", 1, 40, "3× the row above")
            report_p99("the network view, during training", "/api/inspect", 1, 20, "50 ms")


def benchmark_classroom(_round_count):
    """Each student trains with a different seed, and polls the job until it ends."""

    def train_as_student(token, seed):
        headers = {"Authorization": f"Bearer {token}"}
        job = server.send_request("POST", "/api/jobs", json={"preset": "nielsen", "seed": seed}, headers=headers).json()
        while job["status"] in ("queued", "running"):
            sleep(2 if (job["place"] or 0) > 2 else 0.25)
            job = server.send_request("GET", f"/api/jobs/{job['id']}", headers=headers).json()
        assert job["status"] == "succeeded", job["error"]
        return perf_counter() - start_time

    with TemporaryDirectory() as home:
        tokens = [Store(Path(home)).people.add(f"Student {index}")[1] for index in range(STUDENT_COUNT)]
        with run_digitlab_server(home, "--require-token") as server, ThreadPoolExecutor(STUDENT_COUNT) as pool:
            body = workloads.build_drawing_body(TYPICAL_POINT_COUNT)
            server.send_request("POST", "/api/predict", json=body)
            start_time = perf_counter()
            futures = [pool.submit(train_as_student, token, seed) for seed, token in enumerate(tokens)]
            options = {"tokens": tokens, "should_stop": lambda: all(future.done() for future in futures)}
            latencies = measure_latencies(server, "/api/predict", body, STUDENT_COUNT, 1, 300, **options)
    last_result_seconds, p99 = max(future.result() for future in futures), np.percentile(latencies, 99)
    title = f"{STUDENT_COUNT} start `nielsen` at once: the last result"
    report_value(title, format_duration(last_result_seconds), "60 s")
    report_value("p99 meanwhile, with a drawing a second from each", format_duration(p99), "100 ms")


def benchmark_memory(_round_count):
    def measure_rss_megabytes(processes):
        with suppress(psutil.NoSuchProcess):
            return sum(process.memory_info().rss for process in processes) / 2**20
        return 0

    with run_warmed_up_server() as server:
        sleep(2)
        server_rss = measure_rss_megabytes([server.process])
        child_rss = measure_rss_megabytes(server.process.children(recursive=True))
        idle_memory = f"{server_rss + child_rss:.0f} MB, {child_rss:.0f} of it in child processes"
        report_value("memory of an idle server", idle_memory, "200 MB")
        for preset in PRESETS:
            peak_rss = 0
            with run_job(server, preset=preset) as fetch_job:
                while fetch_job()["status"] in ("queued", "running"):
                    peak_rss = max(peak_rss, measure_rss_megabytes(server.process.children(recursive=True)))
                    sleep(0.02)
            report_value(f"`{preset}`: peak memory of the job", f"{peak_rss:.0f} MB", "700 MB")


def benchmark_reading(round_count):
    def prepare_image(build_image, size):
        return create_timer(server.send_request, "POST", "/api/predict", files={"file": build_image(size)})

    def prepare_batch(input_count):
        content, headers = json.dumps(workloads.build_batch_body(input_count)), {"Content-Type": "application/json"}
        return create_timer(server.send_request, "POST", "/api/predict/batch", content=content, headers=headers)

    prepare_photo = partial(prepare_image, workloads.build_photo)
    prepare_page = partial(prepare_image, workloads.build_page_image)
    with run_warmed_up_server() as server:
        report_scaling("a photo of {} megapixels", 1.2, prepare_photo, round_count, "500 ms at 12")
        report_scaling("a page of {} digits", 20, prepare_page, round_count, "growth 10×")
        report_scaling("a batch of {} prepared digits", 1000, prepare_batch, round_count)


def benchmark_files(round_count):
    uploaded_ids = {}

    def prepare_upload(path, file_name, build_file, size):
        file = (file_name, build_file(size))
        ids = uploaded_ids.setdefault((path, size), [])
        return create_timer(lambda: ids.append(server.send_request("POST", path, files={"file": file}).json()["id"]))

    def prepare_export(file_format, unit_count):
        model_id = uploaded_ids["/api/models", unit_count][0]
        return create_timer(server.send_request, "GET", f"/api/models/{model_id}/file?format={file_format}")

    def prepare_evaluation(row_count):
        """Each round uses another copy of the dataset, because the server caches evaluations."""
        ids, path = uploaded_ids["/api/datasets", row_count], "/api/models/quick/evaluate"
        return create_timer(lambda: server.send_request("POST", path, json={"dataset": ids.pop(), "split": "train"}))

    def prepare_preview(row_count):
        dataset_id = uploaded_ids["/api/datasets", row_count][0]
        return create_timer(server.send_request, "GET", f"/api/datasets/{dataset_id}/images")

    prepare_mat_upload = partial(prepare_upload, "/api/models", "a.mat", workloads.build_mat_weights)
    prepare_npz_upload = partial(prepare_upload, "/api/models", "a.npz", workloads.build_npz_weights)
    prepare_csv_upload = partial(prepare_upload, "/api/datasets", "a.csv", workloads.build_csv_dataset)
    with run_warmed_up_server() as server:
        report_scaling("importing .mat, {} hidden units", 30, prepare_mat_upload, round_count)
        report_scaling("importing bare arrays, {} hidden units", 30, prepare_npz_upload, round_count)
        for file_format in ("safetensors", "onnx", "mat", "json"):
            title = f"exporting {file_format}, {{}} hidden units"
            report_scaling(title, 30, partial(prepare_export, file_format), round_count)
        report_scaling("importing a CSV of {} rows", 6000, prepare_csv_upload, round_count, "5 s at 60,000")
        report_scaling("previewing it, {} rows", 6000, prepare_preview, round_count)
        report_scaling("`quick`'s confusion matrix on that CSV", 6000, prepare_evaluation, round_count)


def benchmark_sheets(round_count):
    def prepare_pdf(page_count):
        return create_timer(
            server.send_request, "POST", "/api/predict", files={"file": workloads.build_pdf(page_count)}
        )

    def prepare_directory(file_count):
        (input_directory := Path(temporary_directory, str(file_count))).mkdir()
        for index in range(file_count):
            (input_directory / f"{index}.png").write_bytes(workloads.build_page_image(100))
        return create_timer(run_command, DIGITLAB_EXECUTABLE, "read", input_directory, "--table")

    with run_warmed_up_server() as server, TemporaryDirectory() as temporary_directory:
        report_scaling("a PDF of {} pages, each with 100 digits", 3, prepare_pdf, round_count)
        report_scaling("`digitlab read --table`, {} such pages", 4, prepare_directory, round_count)


def benchmark_learning(round_count):
    def prepare_steps(step_count):
        body = workloads.build_drawing_body(TYPICAL_POINT_COUNT) | {"model": "nielsen", "label": 1, "steps": step_count}
        return create_timer(server.send_request, "POST", "/api/backpropagation", json=body)

    def prepare_homework(image_count):
        files = {"file": workloads.build_wrong_homework(image_count)}
        return create_timer(server.send_request, "POST", "/api/homework", files=files)

    def prepare_leaderboard(student_count):
        home = Path(temporary_directory, str(student_count))
        store = workloads.create_classroom(home, student_count)
        class_server = stack.enter_context(run_digitlab_server(home, "--require-token"))
        owner_token = store.classroom.get_links().owner_token
        return create_timer(class_server.send_request, "GET", f"/api/class/board?token={owner_token}")

    with run_warmed_up_server() as server, TemporaryDirectory() as temporary_directory, ExitStack() as stack:
        report_scaling("{} steps of `nielsen` on one digit", 100, prepare_steps, round_count)
        report_scaling("homework on {} images, with no usual mistake", 500, prepare_homework, round_count)
        report_scaling("the board of {} students", 20, prepare_leaderboard, round_count)


ROWS = {
    "start": benchmark_startup,
    "commands": benchmark_commands,
    "jobs": benchmark_jobs,
    "latency": benchmark_latency,
    "classroom": benchmark_classroom,
    "memory": benchmark_memory,
    "reading": benchmark_reading,
    "sheets": benchmark_sheets,
    "files": benchmark_files,
    "learning": benchmark_learning,
}


def run_benchmarks(rows, round_count):
    print_header("work", "usual", "ten times as large", "growth", "target")
    for row in rows:
        ROWS[row](round_count)
