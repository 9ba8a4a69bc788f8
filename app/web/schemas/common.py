"""Schemas that many routes share."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


def configure_example(**fields: Any) -> ConfigDict:
    """Return a `model_config` that gives /docs this example."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


class RequestBody(BaseModel):
    """A JSON body, in which an unknown field or a value of the wrong type is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class FieldError(BaseModel):
    field: str
    detail: str


class Problem(BaseModel):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and, where there is one, the fix.")
    field: str | None = Field(default=None, description="The first invalid field of the request, if there is one.")
    errors: list[FieldError] = Field(default=[], description="One entry for each invalid field.")


class Page[Item](BaseModel):
    items: Sequence[Item]
    next: str | None = Field(default=None, description="The URL of the next page, or null on the last.")
