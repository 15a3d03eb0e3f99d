"""The routes that Twilio calls."""

import logging

from fastapi import APIRouter, HTTPException, Request, Response, WebSocket, status
from starlette.requests import HTTPConnection
from twilio.twiml.voice_response import VoiceResponse

from companion.store.stream_tokens import StreamTokens
from telephony.callers import Doorkeeper
from telephony.signing import HEADER, Signer
from telephony.stream import MediaStream
from voice.switchboard import Switchboard

log = logging.getLogger(__name__)

VOICE_PATH, _STREAM_PATH = "/twilio/voice", "/twilio/stream"


def twilio_routes(
    signer: Signer, public_url: str | None, doorkeeper: Doorkeeper, tokens: StreamTokens, switchboard: Switchboard
) -> APIRouter:
    """With no `public_url`, the origin is the one that the request itself names."""
    router = APIRouter()

    def origin(connection: HTTPConnection) -> str:
        return public_url or f"{connection.url.scheme.replace('ws', 'http')}://{connection.url.netloc}"

    def stream_url(connection: HTTPConnection) -> str:
        return origin(connection).replace("http", "ws", 1) + _STREAM_PATH

    @router.post(VOICE_PATH)
    async def answer(request: Request) -> Response:
        url = origin(request) + VOICE_PATH + (f"?{request.url.query}" if request.url.query else "")
        form = await request.form(max_files=0)
        if not signer.signed_webhook(url, form, request.headers.get(HEADER, "")):
            log.warning("A webhook was not signed for %r. Check TWILIO_AUTH_TOKEN and KITH_PUBLIC_URL.", url)
            raise HTTPException(status.HTTP_403_FORBIDDEN, "The request's Twilio signature is missing or wrong.")
        call_id, caller, called = (str(form.get(name, "")) for name in ("CallSid", "From", "To"))
        if not call_id:
            raise HTTPException(status.HTTP_400_BAD_REQUEST, "The form has no CallSid.")
        twiml = VoiceResponse()
        if admission := doorkeeper.admit(caller, called, call_id):
            twiml.connect().stream(url=stream_url(request)).parameter("token", await tokens.issue(call_id, admission))
        else:
            log.warning("A call from %r was rejected. To let it ring, add it to telephony.allowlist.", caller)
            twiml.reject()
        return Response(str(twiml), media_type="text/xml")

    @router.websocket(_STREAM_PATH)
    async def stream(socket: WebSocket) -> None:
        if signer.signed_upgrade(stream_url(socket), socket.headers.get(HEADER, "")):
            await MediaStream(socket).serve(tokens, switchboard)
        else:
            log.warning("A media stream was not signed for %r, and was refused.", stream_url(socket))
            await socket.close(status.WS_1008_POLICY_VIOLATION)

    return router
