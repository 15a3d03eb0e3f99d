"""Rings a server as Twilio does: a signed webhook, then the signed stream that its TwiML asks for."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit
from xml.etree import ElementTree

import httpx
import websockets

from companion.errors import KithError, first_line
from telephony.routes import VOICE_PATH
from telephony.signing import HEADER, Signer
from telephony.simulator.phone import Phone

FICTIONAL_NUMBER = "+15555550100"

_WEBHOOK_SECONDS = 15


@dataclass(frozen=True)
class Dialler:
    """Requests go to `url`. They are signed for `public_url`, as if a proxy had passed them on."""

    url: str
    signer: Signer
    public_url: str | None = None

    @asynccontextmanager
    async def ring(self, caller: str, called: str = FICTIONAL_NUMBER) -> AsyncIterator[Phone]:
        """Leaving the block hangs up."""
        call = {"accountSid": _sid("AC"), "callSid": _sid("CA")}
        stream_url, parameters = _stream_of(await self._webhook(call, caller, called))
        async with await self._connect(stream_url) as socket:
            phone = Phone(socket, call, _sid("MZ"))
            await phone.start(parameters)
            clock, reading = asyncio.create_task(phone.run_clock()), asyncio.create_task(phone.read())
            try:
                yield phone
            finally:
                clock.cancel()
                reading.cancel()
                outcomes = await asyncio.gather(clock, reading, return_exceptions=True)
                await phone.stop()
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    async def _webhook(self, call: dict[str, str], caller: str, called: str) -> str:
        form = {
            "AccountSid": call["accountSid"],
            "CallSid": call["callSid"],
            "ApiVersion": "2010-04-01",
            "From": caller,
            "Caller": caller,
            "To": called,
            "Called": called,
            "CallStatus": "ringing",
            "Direction": "inbound",
        }
        headers = {HEADER: self.signer.sign((self.public_url or self.url) + VOICE_PATH, form)}
        try:
            async with await asyncio.to_thread(httpx.AsyncClient, timeout=_WEBHOOK_SECONDS, trust_env=False) as client:
                response = await client.post(self.url + VOICE_PATH, data=form, headers=headers)
        except httpx.HTTPError as error:
            raise KithError(f"No server answered at {self.url}. Start `kith serve`, or give --url.") from error
        if response.status_code == httpx.codes.FORBIDDEN:
            raise KithError(
                "The server refused the signature. "
                "Dial with the KITH_HOME, KITH_TOKEN, TWILIO_AUTH_TOKEN and KITH_PUBLIC_URL that it has."
            )
        if response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
            raise KithError("The server is still loading its models. Ring again once it has printed its link.")
        if not response.is_success or "xml" not in response.headers.get("content-type", ""):
            raise KithError(f"{response.url} answered {response.status_code} with no TwiML. Check that it is Kith.")
        return response.text

    async def _connect(self, stream_url: str) -> websockets.ClientConnection:
        parts = urlsplit(stream_url)
        if parts.query or (self.public_url or self.url).startswith("https") != (parts.scheme == "wss"):
            raise KithError(f"Twilio could not open the stream {stream_url}. Check KITH_PUBLIC_URL.")
        try:
            return await websockets.connect(
                self.url.replace("http", "ws", 1) + parts.path,
                additional_headers={HEADER: self.signer.sign(stream_url, {})},
                compression=None,
                proxy=None,
            )
        except (OSError, websockets.WebSocketException) as error:
            raise KithError(f"The server refused the stream ({first_line(error)}). Look at its log.") from error


def _stream_of(twiml: str) -> tuple[str, dict[str, str]]:
    stream = ElementTree.fromstring(twiml).find("Connect/Stream")
    if stream is None:
        raise KithError("The call was rejected. Add the number to telephony.allowlist, or set telephony.inbound.")
    return stream.attrib["url"], {each.attrib["name"]: each.attrib["value"] for each in stream.iter("Parameter")}


def _sid(kind: str) -> str:
    return kind + secrets.token_hex(16)
