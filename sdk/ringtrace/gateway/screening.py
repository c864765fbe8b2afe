"""The HTTP routes for sanctions screening. Names travel in request bodies only, which no access log records."""

from collections.abc import Callable, Sequence
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import Field

from ringtrace.errors import InputError
from ringtrace.model.base import Record
from ringtrace.screening import THRESHOLD, Hit, ListInfo, Query, Screener

MAX_QUERIES = 10_000
MAX_CHARACTERS = 2_000_000

Short = Annotated[str, Field(max_length=256)]


class Subject(Record):
    text: str = Field(pattern=r"\S", description="A name or, with `free_text`, a remittance line, MT103 or pacs.008.")
    free_text: bool = False
    birth_date: Short | None = Field(None, description="YYYY-MM-DD, YYYY-MM or YYYY. It orders hits and hides none.")
    country: Short | None = None
    identifiers: tuple[Short, ...] = Field((), max_length=32)
    reference: Short | None = Field(None, description="The bank's key for the subject, to which a clearance is bound.")


class Options(Record, defer_build=False):
    threshold: float = Field(THRESHOLD, ge=50, le=100)
    top: int | None = Field(None, ge=1)


class ScreenRequest(Subject, Options, defer_build=False):
    pass


class BatchRequest(Options):
    queries: list[Subject] = Field(min_length=1, max_length=MAX_QUERIES)


class ScreenReply(Record):
    lists: Sequence[ListInfo]
    hits: list[Hit]


class BatchReply(Record):
    lists: Sequence[ListInfo]
    results: list[list[Hit]] = Field(description="The hits of each query, in the order asked.")


def screening_router(current: Callable[[], Screener]) -> APIRouter:
    """Routes with no authentication of their own. `current` is called for each request, so lists can be swapped."""
    router = APIRouter(prefix="/screen", tags=["screening"])

    @router.post("")
    def screen(body: ScreenRequest) -> ScreenReply:
        """Screen one name or message."""
        screener = current()
        return ScreenReply.model_construct(lists=screener.lists, hits=_screen(screener, [body], body)[0])

    @router.post("/batch")
    def screen_batch(body: BatchRequest) -> BatchReply:
        """Screen many names or messages."""
        if sum(len(subject.text) for subject in body.queries) > MAX_CHARACTERS:
            raise HTTPException(413, f"a batch may hold at most {MAX_CHARACTERS:,} characters of text")
        screener = current()
        return BatchReply.model_construct(lists=screener.lists, results=_screen(screener, body.queries, body))

    @router.get("/lists")
    def screening_lists() -> list[ListInfo]:
        """The lists in use, and their versions."""
        return list(current().lists)

    return router


def _screen(screener: Screener, subjects: Sequence[Subject], options: Options) -> list[list[Hit]]:
    queries: list[Query] = []
    try:
        for subject in subjects:
            details = subject.birth_date, subject.country, subject.identifiers, subject.reference
            queries.append(Query(subject.text, subject.free_text, *details))
        return screener.screen(queries, threshold=options.threshold, top=options.top)
    except InputError as error:
        place = f"query {len(queries)}: " if len(queries) < len(subjects) > 1 else ""
        raise HTTPException(422, f"{place}{error}") from None
