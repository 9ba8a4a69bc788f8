"""`digitlab read`: output formats, directories and worker processes."""

import csv
import signal
import subprocess
import sys

import psutil
import pytest
from PIL import Image

from ...conftest import is_alive, wait_until
from ...model.reading.writing import MARKS, document, drawing, mark_sheet, saved


def test_table_output_pads_the_rows_of_all_files_to_one_length(digitlab):
    mark_sheet().save(digitlab.directory / "sheet.png")
    (digitlab.directory / "more.pdf").write_bytes(document([drawing("12"), drawing("-3+4", size=(450, 200))]))
    rows = list(csv.reader(digitlab("read", "sheet.png", "more.pdf", "--table").splitlines()))
    assert rows == [["?"] * 3, *MARKS, ["12", "", ""], ["'-3+4", "", ""]]
    assert "of 13 numbers" in digitlab.stderr
    assert digitlab("read", "more.pdf") == "12\n\n-3+4\n"


def test_numbers_output_has_a_row_per_number(digitlab):
    (digitlab.directory / "=two.tif").write_bytes(document([drawing("12"), drawing("70")], "TIFF"))
    first, second = csv.DictReader(digitlab("read", "=two.tif", "--numbers").splitlines())
    assert [second[name] for name in ("file", "page", "row", "column", "text")] == ["./=two.tif", "1", "0", "0", "70"]
    assert [float(second[name]) for name in ("x", "y", "width", "height")] == pytest.approx([40, 47, 148, 106], abs=5)
    assert 0.5 < float(first["confidence"]) <= 1


def test_an_annotated_page_is_upright_and_overwrites_nothing(digitlab):
    mark_sheet().rotate(90, expand=True).save(digitlab.directory / "sheet.png")
    (digitlab.directory / "sheet-read.jpg").write_text("mine")
    digitlab("read", "sheet.png", "--annotate", ".")
    assert (digitlab.directory / "sheet-read.jpg").read_text() == "mine"
    with Image.open(digitlab.directory / "sheet-read-2.jpg") as annotated:
        assert annotated.size == (848, 568)
        colors = [annotated.getpixel((24 + 140, y)) for y in range(24 + 55, 24 + 85)]  # Above the first heading.
    assert any(red - blue > 80 for red, _, blue in colors)


@pytest.fixture
def scans(digitlab):
    """Five images of a 7 that a filter on common extensions would miss, among links and unrelated files."""
    (sevens := digitlab.directory / "scans" / "7").mkdir(parents=True)
    (link_target := digitlab.directory / "link_target").mkdir()
    for path, image_format in (
        (sevens / "10.avif", "AVIF"),
        (sevens / "2.pgm", "PPM"),
        (sevens / "no extension", "JPEG"),
    ):
        path.write_bytes(saved(drawing("7", mode="L"), image_format))
    (link_target / "two pages.pdf").write_bytes(document([drawing("7")] * 2))
    (sevens.parent / "linked").mkdir()
    (sevens.parent / "linked" / "7").symlink_to(link_target)
    (sevens / "loop").symlink_to(sevens.parent)
    for name in "notes.txt", ".hidden.png", ".DS_Store":
        (sevens / name).write_text("BMI 22")
    return sevens.parent


def list_skipped_files(digitlab):
    return [line.split(": ")[1].rpartition("/")[2] for line in digitlab.stderr.splitlines() if "Skipped" in line]


def test_a_directory_is_read_recursively_and_skipped_files_are_reported(digitlab, scans):
    results = digitlab.run_json("read", "scans")
    assert [(result["file"], result["text"]) for result in results] == [
        ("scans/7/2.pgm", "7"),
        ("scans/7/10.avif", "7"),
        ("scans/7/no extension", "7"),
        ("scans/linked/7/two pages.pdf", "7\n\n7"),
    ]
    assert list_skipped_files(digitlab) == [".hidden.png", "notes.txt"]
    (scans / "broken link").symlink_to("nowhere")
    digitlab("read", "scans", status=1)
    assert "broken link: No such file" in digitlab.stderr


def test_a_directory_is_imported_recursively_and_skipped_files_are_reported(digitlab, scans):
    (scans / "about.pdf").write_bytes(saved(drawing("KWX"), "PDF"))
    (record,) = digitlab.run_json("import", "scans")
    assert record["counts"][7] == record["size"] == 5
    assert list_skipped_files(digitlab) == [".hidden.png", "notes.txt", "about.pdf"]
    assert record["left_out"] == ["7/.hidden.png", "7/notes.txt", "about.pdf"]


def test_a_bad_page_fails_only_its_own_file(digitlab):
    (digitlab.directory / "bad.pdf").write_bytes(document([drawing("1"), Image.new("1", (8001, 8000)), drawing("2")]))
    Image.new("1", (10_000, 10_000)).save(digitlab.directory / "huge.png")
    assert digitlab("read", "bad.pdf", "huge.png", "seven.png", status=1) == "seven.png: 7\n"
    page_error, image_error = digitlab.stderr.splitlines()
    assert "bad.pdf: Page 2 of 3: The image is too large" in page_error
    assert "huge.png: The image is too large" in image_error


def test_a_single_image_starts_no_worker(digitlab):
    code = "import subprocess; subprocess.Popen.__init__ = None; from digitlab.app.cli import main; main()"
    assert subprocess.check_output([sys.executable, "-c", code, "read", "seven.png"], **digitlab.popen_options) == "7\n"


@pytest.mark.skipif(psutil.cpu_count() < 2, reason="One core is used by one process.")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_workers_exit_with_the_command(digitlab, signal_number):
    (digitlab.directory / "long.pdf").write_bytes(document([mark_sheet()] * 50))
    with digitlab.start("read", *["long.pdf"] * 20) as process:
        parent = psutil.Process(process.pid)
        workers = wait_until(lambda: len(children := parent.children(recursive=True)) >= 2 and children)
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    wait_until(lambda: not any(map(is_alive, workers)))
