"""The lessons, rendered from the Markdown files of the manual."""

import re
from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING, Annotated

from fastapi import Path
from pydantic import BaseModel

from digitlab.app.errors import NotFoundError
from digitlab.app.web.routes.site import PACKAGE_ROOT
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page

if TYPE_CHECKING:
    from markdown_it.token import Token

DOCS_DIRECTORY = PACKAGE_ROOT / "docs"
LESSON_IDS = ("nielsen", "one-step", "ng", "homework", "overfitting", "vanishing", "own-digits")
DEFAULT_SERVER_URL = "http://127.0.0.1:8000/"  # The prefix of experiment links in the files.

router = create_api_router("lessons")


class Title(BaseModel):
    id: str
    title: str


class Lesson(Title):
    html: str


@router.get("/lessons")
def list_lessons() -> Page[Title]:
    return Page(items=[Title(id=id, title=_render_lesson(id).title) for id in LESSON_IDS])


@router.get("/lessons/{id}")
def get_lesson(id: Annotated[str, Path(openapi_examples={"lesson": {"value": "ng"}})]) -> Lesson:
    """A lesson, or a page of the manual that one links to."""
    return _render_lesson(id)


@cache
def _render_lesson(id: str) -> Lesson:
    from markdown_it import MarkdownIt  # Slow to import.

    paths = {path.stem.removeprefix("lesson-"): path for path in DOCS_DIRECTORY.glob("*.md")}
    if id not in paths:
        raise NotFoundError(f"There is no lesson {id[:40]!r}.")
    markdown = MarkdownIt("js-default")  # With tables, and without raw HTML.
    tokens = markdown.parse(paths[id].read_text(encoding="utf-8"))
    for token in (child for block in tokens for child in (block, *(block.children or ()))):
        _rewrite_token(token)
    return Lesson(id=id, title=tokens[1].content, html=markdown.renderer.render(tokens, markdown.options, {}))


def _rewrite_token(token: Token) -> None:
    """Demote a heading, inline an image, or point a link at the page."""
    if token.type.startswith("heading"):
        token.tag = f"h{int(token.tag[1]) + 1}"  # The page has its own h1.
    elif token.type == "image":
        content = (DOCS_DIRECTORY / str(token.attrs["src"])).read_bytes()
        token.attrs["src"] = f"data:image/png;base64,{b64encode(content).decode()}"
    elif token.type == "link_open":
        href = str(token.attrs.pop("href")).removeprefix(DEFAULT_SERVER_URL)
        if match := re.fullmatch(r"(?:lesson-)?([\w-]+)\.md(#.*)?", href):
            token.attrs["href"] = f"#?lesson={match[1]}"
        elif re.match(r"#(draw|train|models)\b", href):
            token.attrs["href"] = href
