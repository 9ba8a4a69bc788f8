"""Checking a learner's implementation of backpropagation."""

from typing import Annotated

from fastapi import File, Response, UploadFile

from digitlab.app.web.downloads import build_download_response, describe_download
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.worker_pools import ANALYSIS_POOL
from digitlab.model.inspection.homework.checker import Verdict, check_homework
from digitlab.model.inspection.homework.problem import PROBLEM_FORMATS, ProblemKind, build_problem_file

router = create_api_router("homework")


@router.get("/homework/problem", **describe_download())
async def download_problem(kind: ProblemKind = "octave") -> Response:
    """Weights, twelve images and a λ of 3: as .mat for `octave`, and as .npz in the notation of `ng` or `nielsen`."""
    return build_download_response(
        await ANALYSIS_POOL.run(build_problem_file, kind), "problem", PROBLEM_FORMATS[kind].extension
    )


@router.post("/homework")
async def check(
    file: Annotated[UploadFile, File(description="A problem as .mat or .npz, with your J and gradient.")],
) -> Verdict:
    """Compare a cost and a gradient with the reference, and diagnose the mistake. Nothing is stored."""
    return await ANALYSIS_POOL.run(check_homework, file.file)
