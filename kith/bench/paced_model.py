"""A language model whose speed is known, so that what is measured is the server's own, and a web for errands."""

import asyncio
import json
from collections.abc import AsyncIterator
from itertools import count

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, StreamingResponse

FIRST_WORD_SECONDS, WORDS_PER_SECOND = 0.2, 50

STORY_REQUEST = "Please tell me a long story."
STORY = (
    "A fisherman once lived on a small grey island with his old dog. Every morning he rowed out before the sun came "
    "up, and every evening he mended his nets by the fire. One winter he found a purple umbrella in the kitchen."
)
# Either will do, since Whisper mishears one now and then.
STORY_ENDING = ("purple umbrella", "kitchen")

_SUBJECTS = ("the morning", "that plan", "your visit", "the garden", "this weather", "the journey", "your question")
_SHAPES = (
    "I was just thinking about {}. It has been on my mind.",
    "That makes sense, and {} could well matter here.",
    "We can certainly talk about {} for a little while.",
    "You might find that {} turns out better than expected.",
    "Let me tell you what I know about {} so far.",
    "Of course, {} is worth a second look today.",
    "There is more to {} than most people would guess.",
    "Thank you for telling me. I had wondered about {}.",
    "It sounds as though {} has kept you rather busy.",
    "My first thought is that {} can wait until tomorrow.",
    "Some people would say {} is the best part of it.",
)
# What an errand's team is answered, by the name of the schema that it asks for.
_FORMS = {
    "Searches": {"searches": ["fisherman island", "fisherman nets", "fisherman dog"]},
    "Answer": {"answer": STORY, "sources": [1, 2]},
    "Review": {"supported": True},
}
_PAGE = "<title>Island</title>" + f'<div class="row"><p>{STORY} <a href="/more">More</a></p></div>' * 1000


def paced_model() -> FastAPI:
    app, numbers = FastAPI(), count()

    @app.post("/v1/chat/completions")
    async def complete(request: Request) -> StreamingResponse:
        first_word_at = asyncio.get_running_loop().time() + FIRST_WORD_SECONDS
        asked, number = str((await request.json())["messages"][-1]["content"]), next(numbers)
        reply = _SHAPES[number % len(_SHAPES)].format(_SUBJECTS[number % len(_SUBJECTS)])
        reply = STORY if "story" in asked.splitlines()[-1].lower() else reply
        words = next(
            (json.dumps(each) for name, each in _FORMS.items() if f'"title": "{name}"' in asked), reply
        ).split()
        return StreamingResponse(_stream(words, first_word_at), media_type="text/event-stream")

    @app.get("/search")
    async def search(request: Request, q: str) -> dict[str, list[dict[str, str]]]:
        urls = [f"{request.base_url}pages/{q.split()[-1]}-{number}" for number in range(5)]
        return {"results": [{"title": "Island", "url": url, "content": STORY} for url in urls]}

    @app.get("/pages/{name}")
    async def page() -> HTMLResponse:
        return HTMLResponse(_PAGE)

    return app


async def _stream(words: list[str], first_word_at: float) -> AsyncIterator[str]:
    for index, word in enumerate(words):
        await asyncio.sleep(first_word_at + index / WORDS_PER_SECOND - asyncio.get_running_loop().time())
        yield _chunk({"role": "assistant", "content": f" {word}" if index else word}, None)
    yield _chunk({}, "stop")
    yield "data: [DONE]\n\n"


def _chunk(delta: dict[str, str], finish_reason: str | None) -> str:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    chunk = {"id": "paced", "object": "chat.completion.chunk", "created": 0, "model": "paced", "choices": [choice]}
    return f"data: {json.dumps(chunk)}\n\n"
