"""digitlab read"""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import click

from digitlab.app.cli.arguments import DIRECTORY_PATH, home_option, json_option, load_model_argument
from digitlab.app.cli.terminal import print_error, show_progress

MULTI_PAGE_EXTENSIONS = (".pdf", ".tif", ".tiff")


@click.command("read")
@click.argument("names", metavar="FILE...", nargs=-1, required=True)
@click.option("--model", "model_name", metavar="ID|FILE", help="The model to use.  [default: best]")
@click.option("--length", type=click.IntRange(1, 1000), help="The number of digits in each image, if known.")
@click.option("--rotation", type=click.Choice([0, 90, 180, 270]), help="Degrees clockwise.  [default: detected]")
@json_option
@click.option("--csv", is_flag=True, help="Write CSV with one row per file: file, text, confidence and error.")
@click.option("--table", is_flag=True, help="Write the rows and columns as CSV, with no header.")
@click.option("--numbers", is_flag=True, help="Write CSV with one row per number: its file, cell, confidence and box.")
@click.option("--annotate", type=DIRECTORY_PATH, help="Also save each page there, with its boxes and predictions.")
@home_option
def read_files(
    names: tuple[str, ...],
    model_name: str | None,
    length: int | None,
    rotation: int | None,
    annotate: Path | None,
    home_path: Path | None,
    **format_flags: bool,
) -> int:
    """Read the numbers in images and PDFs.

    A directory is searched recursively, and - means standard input. A bad file is reported and the others are still
    read; the exit status is then 1.
    """
    if len(formats := [flag.removeprefix("as_") for flag, is_set in format_flags.items() if is_set]) > 1:
        raise click.UsageError(f"Choose either --{formats[0]} or --{formats[1]}.")
    from digitlab.app.cli.reading import batch, outputs
    from digitlab.model.core.pretrained import DEFAULT_MODEL

    model_name = model_name or DEFAULT_MODEL
    options = batch.ReadOptions(load_model_argument(model_name, home_path), length, rotation, bool(annotate))
    files, failed_files = list(batch.expand_directories(names)), list[str]()
    if annotate:
        annotate.mkdir(parents=True, exist_ok=True)

    def generate_results() -> Generator[batch.FileResult]:
        has_many_pages = len(files) > 1 or files[0].lower().endswith(MULTI_PAGE_EXTENSIONS)
        with show_progress("Reading", is_enabled=has_many_pages) as report_progress:
            for result in batch.read_files(files, options, report_progress):
                if result.error:
                    failed_files.append(result.file)
                    print_error(f"{result.file}: {result.error}")
                elif annotate:
                    outputs.save_annotated_pages(result, annotate)
                yield result

    with closing(generate_results()) as results:  # Closing cancels the pending pages.
        if not formats:
            outputs.print_text(results, with_names=len(files) > 1 or files != list(names))
        elif formats == ["json"]:
            outputs.print_json(results, model_name)
        else:
            outputs.CSV_PRINTERS[formats[0]](results)
    return 1 if failed_files else 0
