"""The `digitlab` command. Each subcommand imports the library lazily, so that none pays for another's imports."""

import io
import os
import sys
import warnings
from typing import NoReturn

import click

from digitlab.app.cli import evaluate, homework, read, resources, serve, sweep, train
from digitlab.app.cli.terminal import format_error, print_error
from digitlab.app.config import ENVIRONMENT


@click.group(
    "digitlab",
    commands=[
        serve.start_server,
        read.read_files,
        train.train_model,
        sweep.sweep,
        train.teach_model,
        train.resume_training,
        evaluate.evaluate_model,
        homework.save_problem,
        homework.check_answer,
        resources.list_resources,
        resources.import_resource,
        resources.export_model,
        resources.delete_resources,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="digitlab", message="digitlab %(version)s")
def digitlab() -> None:
    """Read handwritten digits, and train the networks that read them. Start with `digitlab serve`."""


def main() -> NoReturn:
    os.environ.update(ENVIRONMENT)
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # From Pillow. Such a file gets a LimitError.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Make every file name printable, also to a pipe on Windows.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.exit(digitlab.main(None if sys.argv[1:] else ["--help"], "digitlab", standalone_mode=False))
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        print_error(" ".join(error.format_message().split()))
        sys.exit(error.exit_code)
    except Exception as error:
        if os.environ.get("DIGITLAB_TRACEBACK"):
            raise
        print_error(format_error(error))
        sys.exit(1)
