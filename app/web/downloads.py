"""Responses that a browser saves as a file."""

import re
from typing import Any
from urllib.parse import quote

from fastapi import Response

BINARY = "application/octet-stream"


def build_download_response(content: bytes | str, name: str, extension: str, media_type: str = BINARY) -> Response:
    """`name` is user input, of which the file name keeps only letters, digits, spaces and dashes."""
    stem = re.sub(r"[^\w \-]+", "_", name).strip(" _-") or "digitlab"
    ascii_stem = re.sub(r"[^\w \-]", "_", stem, flags=re.ASCII)
    disposition = f"attachment; filename=\"{ascii_stem}{extension}\"; filename*=UTF-8''{quote(stem)}{extension}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def describe_download(media_type: str = BINARY) -> dict[str, Any]:
    """Return the route options that document a download in OpenAPI."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
