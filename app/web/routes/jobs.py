"""Starting, watching and stopping training jobs."""

import csv
from collections.abc import AsyncIterator
from io import StringIO
from typing import Annotated, Any

from fastapi import Body, Depends, Header, HTTPException, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field

from digitlab.app.jobs import shell_commands
from digitlab.app.jobs.plan import enqueue_jobs, plan_job
from digitlab.app.store.job_records import ACTIVE_STATUSES, HistoryPoint, Job, JobSummary
from digitlab.app.store.people import OWNER
from digitlab.app.web.addresses import list_network_urls
from digitlab.app.web.dependencies import CurrentUserDep, OwnedJobId, PaginationDep, StoreDep
from digitlab.app.web.downloads import build_download_response, describe_download
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page, RequestBody, configure_example
from digitlab.model.training.presets import PRESET_DESCRIPTIONS
from digitlab.model.training.settings import Settings
from digitlab.model.training.sweeps import MAX_SWEEP_VALUES, expand_sweep

router = create_api_router("jobs")

SettingsBody = Annotated[Settings, Body(examples=[{"preset": "nielsen", "epochs": 3}])]


class Preset(BaseModel):
    id: str
    description: str
    settings: Settings


class Sweep(RequestBody):
    model_config = configure_example(settings={"preset": "ng"}, vary="l2", values=[0, 1, 10])

    settings: dict[str, Any] = Field({}, description="What all runs share, as for a job.")
    vary: str = Field(description="The name of a setting.")
    values: list[Any] = Field(description=f"2 to {MAX_SWEEP_VALUES} values for it.")


class Preview(BaseModel):
    settings: Settings = Field(description="Every setting, with the preset's filled in.")
    parameters: int
    memory: int = Field(description="The estimated bytes.")
    refusal: str | None = Field(description="Why the job would be rejected, if it would.")
    applicable: list[str] = Field(description="The settings that have an effect on this run.")
    changes: dict[str, Any] = Field(description="The settings that differ from the preset's.")
    curl: str
    command: str


async def _get_job_summary(store: StoreDep, id: str) -> JobSummary:
    return store.jobs.get_summary(id)


JobDep = Annotated[JobSummary, Depends(_get_job_summary)]
LastStep = Annotated[int, Header(ge=-1, lt=2**53)]


async def _reject_finished_stream(store: StoreDep, job: JobDep, last_event_id: LastStep = -1) -> None:
    """A browser connects again whenever a stream ends, until it is answered with 204."""
    has_ended = job.status not in ACTIVE_STATUSES
    if has_ended and last_event_id >= 0 and not store.jobs.get_history(job.id, after_step=last_event_id):
        raise HTTPException(204)


@router.get("/presets")
def list_presets() -> Page[Preset]:
    presets = [{"id": id, "description": text, "settings": {"preset": id}} for id, text in PRESET_DESCRIPTIONS.items()]
    return Page(items=[Preset.model_validate(preset) for preset in presets])


@router.post("/jobs", status_code=202)
def start_job(user: CurrentUserDep, settings: SettingsBody, response: Response) -> Job:
    """Queue a training run: a preset, and any changes to its settings."""
    (job,) = enqueue_jobs(user.store, [user.authorize_settings(settings)], user.person_id)
    response.headers["Location"] = f"/api/jobs/{job.id}"
    return job


@router.post("/sweeps", status_code=202)
def start_sweep(user: CurrentUserDep, body: Sweep) -> Page[Job]:
    """Queue one job for each value of a setting. If one of them is rejected, none is queued."""
    runs = [user.authorize_settings(run) for run in expand_sweep(body.settings, body.vary, body.values)]
    return Page(items=enqueue_jobs(user.store, runs, user.person_id))


@router.post("/jobs/preview")
def preview_job(
    user: CurrentUserDep, settings: SettingsBody, request: Request, shell: shell_commands.Shell = "posix"
) -> Preview:
    """Describe the job that these settings would start, and start nothing."""
    plan = plan_job(user.store, user.authorize_settings(settings), user.optional_person_id or "")
    config, is_owner = request.app.state.config, user.optional_person_id == OWNER
    address = list_network_urls(config)[0] if config.is_shared and is_owner else str(request.base_url).rstrip("/")
    return Preview(
        settings=plan.settings,
        parameters=plan.parameters,
        memory=plan.memory,
        refusal=plan.find_limit_error(),
        applicable=settings.list_applicable_fields(),
        changes=shell_commands.get_changed_settings(settings),
        curl=shell_commands.format_curl_command(settings, f"{address}/api/jobs", config.is_shared, shell),
        command=shell_commands.format_train_command(settings, user.store, is_owner, shell),
    )


@router.get("/jobs")
def list_jobs(user: CurrentUserDep, pagination: PaginationDep) -> Page[JobSummary]:
    """Your own, or for the teacher everyone's. Newest first, without histories."""
    return pagination.build_page(user.store.jobs.list(pagination.limit, pagination.before, user.owner_filter))


@router.get("/jobs/{id}")
def get_job(store: StoreDep, id: str) -> Job:
    return store.jobs.get(id)


@router.get(
    "/jobs/{id}/events",
    response_class=EventSourceResponse,
    dependencies=[Depends(_reject_finished_stream)],
    responses={204: {"description": "The job has ended, and `Last-Event-ID` is its last step."}},
)
async def stream_history(
    job: JobDep, request: Request, last_event_id: LastStep = -1, status: bool = False
) -> AsyncIterator[ServerSentEvent]:
    """Each point of the history as an event whose id is its step, then an event `end` with the job.

    With `status`, an event `status` has the job at the start, and whenever its `status` or `place` changes.
    """
    async for event in request.app.state.job_events.stream_events(job, last_event_id, status):
        yield event


@router.get("/jobs/{id}/history.csv", **describe_download("text/csv"))
def download_history(store: StoreDep, job: JobDep) -> Response:
    history, omitted_suffixes = store.jobs.get_history(job.id), ("progress", "_left", "_images", "_sizes")
    columns = [name for name in HistoryPoint.model_fields if not name.endswith(omitted_suffixes)]
    layers = range(1, 1 + max((len(point.gradient_sizes) for point in history), default=0))
    writer = csv.writer(file := StringIO())
    writer.writerow([*columns, *(f"gradient_size_{layer}" for layer in layers)])
    writer.writerows([*(getattr(point, name) for name in columns), *point.gradient_sizes] for point in history)
    return build_download_response(file.getvalue(), job.name, ".csv", "text/csv")


@router.post("/jobs/{id}/cancel")
def cancel_job(store: StoreDep, id: OwnedJobId) -> Job:
    """Stop a job, or take it off the queue. Its history stays, and its latest weights become its `model`."""
    store.jobs.cancel(id)
    return store.jobs.get(id)


@router.delete("/jobs/{id}", status_code=204)
def delete_job(store: StoreDep, id: OwnedJobId) -> None:
    """Delete a job, and stop it if it is running. Its model is kept."""
    store.jobs.delete(id)
