"""digitlab sweep"""

from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import click

from digitlab.app.cli.arguments import home_option, json_option, open_store
from digitlab.app.cli.settings import SettingsCommand, build_settings
from digitlab.app.cli.terminal import format_percent, print_error, print_table, show_progress

if TYPE_CHECKING:
    from digitlab.app.store.job_records import JobSummary
    from digitlab.app.store.store import Store


@click.command(cls=SettingsCommand)
@click.argument("setting", required=False, metavar="SETTING")
@click.argument("values", nargs=-1, metavar="VALUE...")
@json_option
@home_option
def sweep(setting: str | None, values: tuple[str, ...], as_json: bool, home_path: Path | None, **options: Any) -> None:
    """Train once for each value of one setting, and compare.

    For example: digitlab sweep ng l2 0 1 10
    """
    from digitlab.app.jobs.plan import enqueue_jobs
    from digitlab.model.training import sweeps

    if not setting:
        raise click.UsageError("Give a preset, a setting and its values, as in `digitlab sweep ng l2 0 1 10`.")
    store, setting = open_store(home_path), setting.replace("-", "_")
    sweeps.check_sweep(setting, values)
    runs = sweeps.name_runs([build_settings(options | {setting: value}, store) for value in values], setting)
    store.prepare()
    jobs = _run_queued_jobs(store, [job.id for job in enqueue_jobs(store, runs)])
    if as_json:
        print(*(job.model_dump_json() for job in jobs), sep="\n")
    else:
        header = [setting, "training", "test", "training cost", "test cost", "model"]
        print_table([header, *map(_format_row, values, jobs, strict=True)], "<>>>><")
    for job in (failed := [job for job in jobs if job.status != "succeeded"]):
        print_error(f"{job.name}: {job.error or 'It was cancelled.'}")
    if failed:
        raise SystemExit(1)


def _run_queued_jobs(store: Store, job_ids: list[str]) -> list[JobSummary]:
    """Wait until the jobs have ended. If no server shares the home, this process schedules them."""
    from digitlab.app.jobs.scheduler import run_scheduler
    from digitlab.app.store.job_records import ACTIVE_STATUSES

    has_changed = Event()
    try:
        with (
            store.database.notifier.subscribe(lambda _: has_changed.set()),
            run_scheduler(store),
            show_progress(f"Training {len(job_ids)} networks") as report_progress,
        ):
            while True:
                has_changed.clear()
                jobs = [store.jobs.get_summary(id) for id in job_ids]
                if not any(job.status in ACTIVE_STATUSES for job in jobs):
                    return jobs
                report_progress(sum(job.progress if job.status in ACTIVE_STATUSES else 1 for job in jobs) / len(jobs))
                has_changed.wait(1)  # Windows delivers Ctrl-C only between waits.
    finally:
        for id in job_ids:
            store.jobs.cancel(id)


def _format_row(value: str, job: JobSummary) -> list[str]:
    if job.status != "succeeded":
        return [value, *"----", job.status]
    costs = ("-" if cost is None else f"{cost:.4f}" for cost in (job.train_cost, job.test_cost))
    return [value, format_percent(job.train_accuracy), format_percent(job.test_accuracy), *costs, job.model or "-"]
