"""/docs: the OpenAPI description as a page that has no script and loads nothing."""

from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment

router = APIRouter(include_in_schema=False)

_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}


@router.get("/docs")
def reference(request: Request) -> HTMLResponse:
    source = files("ringtrace.gateway").joinpath("reference.html").read_text(encoding="utf-8")
    description: dict[str, Any] = request.app.openapi()
    return HTMLResponse(Environment(autoescape=True).from_string(source).render(api=description), headers=_POLICY)
