"""The factory of the ASGI application."""

import mimetypes
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from digitlab.app.config import Config
from digitlab.app.store.store import Store
from digitlab.app.web.access import AccessMiddleware
from digitlab.app.web.lifespan import lifespan
from digitlab.app.web.load_limiter import LoadLimitMiddleware
from digitlab.app.web.problems import PROBLEM_RESPONSES, register_error_handlers
from digitlab.app.web.routes import (
    classroom,
    corrections,
    datasets,
    homework,
    inspection,
    jobs,
    lessons,
    models,
    people,
    predictions,
    site,
)

ROUTE_MODULES = predictions, inspection, homework, jobs, models, datasets, corrections, people, classroom, lessons, site


def create_app(config: Config) -> ASGIApp:
    app = FastAPIOffline(
        title="digitlab",
        summary="Read handwritten digits, and train the networks that read them.",
        version=version("digitlab"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        responses=PROBLEM_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.config, app.state.store = config, Store(config.home)
    register_error_handlers(app)
    for router in (predictions.form_router, predictions.batch_router, *(module.router for module in ROUTE_MODULES)):
        app.include_router(router)
    if config.is_shared:
        _add_security_scheme(app)
    mimetypes.add_type("text/javascript", ".js")  # Windows may map it to another type, which browsers reject.
    app.mount("/static", GZipMiddleware(StaticFiles(directory=site.PACKAGE_ROOT / "static")))

    wrapped_app = AccessMiddleware(LoadLimitMiddleware(app), config, app.state.store)
    if not config.origins:
        return wrapped_app
    exposed_headers = ["Location", "Retry-After", "Content-Disposition"]
    return CORSMiddleware(wrapped_app, config.origins, ["*"], ["*"], expose_headers=exposed_headers)


def _add_security_scheme(app: FastAPI) -> None:
    """Middleware checks the tokens, so FastAPI cannot derive the scheme from the routes."""
    generate_openapi = app.openapi

    def generate_openapi_with_security() -> dict[str, Any]:
        document = generate_openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}, {}]
        return document

    app.openapi = generate_openapi_with_security  # type: ignore[method-assign]
