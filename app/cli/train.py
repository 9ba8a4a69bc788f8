"""digitlab train, teach and resume"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from digitlab.app.cli.arguments import FILE_PATH, check_model_output, force_option, home_option, json_option, open_store
from digitlab.app.cli.settings import SettingsCommand, build_settings
from digitlab.app.cli.terminal import format_percent, show_progress
from digitlab.model import evaluate, save_model
from digitlab.model.names import escape_control_characters

if TYPE_CHECKING:
    from digitlab.app.store.job_records import HistoryPoint, JobSummary
    from digitlab.app.store.store import Store
    from digitlab.model.training.settings import Settings

output_option = click.option(
    "--output", type=FILE_PATH, help="Also save it as this .safetensors, .onnx, .mat or .json."
)


@click.command("train", cls=SettingsCommand)
@output_option
@force_option
@json_option
@home_option
def train_model(output: Path | None, force: bool, as_json: bool, home_path: Path | None, **options: Any) -> None:
    """Train a model and store it.

    The preset, by default quick, supplies every omitted setting.
    """
    if output:  # Before any dataset is added to the store.
        check_model_output(output, force)
    _run_training(store := open_store(home_path), build_settings(options, store), output, force, as_json)


@click.command("teach")
@click.argument("dataset", metavar="DIGITS")
@click.option("--model", "start_from", metavar="ID|FILE", help="The model to fine-tune.  [default: best]")
@click.option("--name", help="The name of the new model.")
@output_option
@force_option
@json_option
@home_option
def teach_model(start_from: str | None, **options: Any) -> None:
    """Fine-tune a copy of a model on your own handwriting.

    DIGITS is a directory with images in subdirectories named 0 to 9, a dataset file, or an id such as corrections.
    """
    from digitlab.model.core.pretrained import DEFAULT_MODEL

    click.get_current_context().invoke(train_model, start_from=start_from or DEFAULT_MODEL, **options)


@click.command("resume")
@click.argument("job_id", metavar="[JOB]", required=False)
@output_option
@force_option
@json_option
@home_option
def resume_training(
    job_id: str | None, output: Path | None, force: bool, as_json: bool, home_path: Path | None
) -> None:
    """Resume an interrupted job from its last checkpoint.

    The default is the most recent such job.
    """
    from digitlab.app.cli.foreground import find_resumable_job
    from digitlab.model.training.settings import Settings

    job = find_resumable_job(store := open_store(home_path), job_id)
    _run_training(store, Settings.model_validate(job.settings), output, force, as_json, job.id)


def _run_training(
    store: Store, settings: Settings, output: Path | None, force: bool, as_json: bool, resumed_id: str | None = None
) -> None:
    from digitlab.app.cli.foreground import train_in_foreground
    from digitlab.app.jobs.plan import resolve_settings
    from digitlab.model.threads import configure_process
    from digitlab.model.training.loop import create_model

    configure_process()
    settings = resolve_settings(store, settings)
    if output:
        initial_model = store.models.load(settings.start_from) if settings.start_from else None
        check_model_output(output, force, create_model(settings, initial_model))
    with show_progress("Training") as report_progress:

        def report_metrics(point: HistoryPoint, _model: object) -> None:
            accuracies = f"training {format_percent(point.train_accuracy)}, test {format_percent(point.test_accuracy)}"
            report_progress(point.progress, status := f"cost {point.cost:.4f}, {accuracies}")
            if not sys.stderr.isatty():  # A log gets lines instead of the bar.
                print(f"{point.progress:4.0%}  epoch {point.epoch:.4g}, {status}", file=sys.stderr)

        job = train_in_foreground(store, settings, report_metrics, resumed_id)
    if job.status != "succeeded" or not job.model:
        hint = f" Its latest weights are the model {job.model}." if job.model else ""
        raise click.ClickException(job.error or f"The job was cancelled.{hint}")
    print(job.model_dump_json() if as_json else _format_summary(store, settings, job))
    if output:
        check_model_output(output, force)  # The file may have been created during training.
        save_model(store.models.load(job.model), output)
        click.echo(f"Saved {escape_control_characters(output)}", err=True)


def _format_summary(store: Store, settings: Settings, job: JobSummary) -> str:
    splits = (
        ("training", job.train_accuracy, job.train_images),
        ("validation", job.validation_accuracy, job.validation_images),
        ("test", job.test_accuracy, job.test_images),
    )
    metrics = ", ".join(
        f"{split} accuracy {format_percent(accuracy)} of {count:,}" for split, accuracy, count in splits if count
    )
    lines = [f"Trained the model {job.model} in {job.train_seconds:.1f} s.", f"cost {job.cost:.4f}, {metrics} images"]
    if settings.start_from and job.test_accuracy is not None:
        baseline = evaluate(store.models.load(settings.start_from), store.datasets.load(settings.dataset))
        lines.append(
            f"On {len(baseline.labels):,} images that it did not train on: "
            f"{format_percent(baseline.accuracy)} before, {format_percent(job.test_accuracy)} after."
        )
    elif settings.start_from:
        lines.append("No image was held out for testing. That requires at least two images of one digit.")
    return "\n".join(lines)
