import asyncio
import base64
import json

import pytest
import websockets

from companion.errors import KithError
from telephony.simulator.phone import Phone
from voice.audio import NARROWBAND, from_mulaw

pytestmark = pytest.mark.virtual_time

CALL = {"accountSid": "AC1", "callSid": "CA1"}


async def test_it_speaks_twilios_side_of_a_stream():
    received, tone = [], b"\x90" * (NARROWBAND // 2)

    async def server(socket):
        for event, body in (("media", {"payload": base64.b64encode(tone).decode()}), ("mark", {"name": "end"})):
            await socket.send(json.dumps({"event": event, "streamSid": "MZ1", event: body}))
        received.extend([json.loads(frame) async for frame in socket])

    async with websockets.serve(server, "127.0.0.1", 0) as serving:
        url = f"ws://127.0.0.1:{serving.sockets[0].getsockname()[1]}"
        async with asyncio.TaskGroup() as tasks, websockets.connect(url, proxy=None) as socket:
            phone = Phone(socket, CALL, "MZ1")
            await phone.start({"token": "secret"})
            tasks.create_task(phone.read())
            clock = tasks.create_task(phone.run_clock())
            await phone.wait(1)
            await phone.press("4#")
            with pytest.raises(KithError, match="only the keys"):
                await phone.press("5x")
            clock.cancel()
            await phone.stop()

    connected, start, *_, stop = received
    events = [each["event"] for each in received]
    media = [each["media"] for each in received if each["event"] == "media"]
    assert connected == {"event": "connected", "protocol": "Call", "version": "1.0.0"}
    assert (start["start"]["customParameters"], stop["stop"]) == ({"token": "secret"}, CALL)
    assert [each["sequenceNumber"] for each in received[1:]] == [str(n) for n in range(1, len(received))]
    assert [(each["chunk"], each["timestamp"]) for each in media[:3]] == [("1", "0"), ("2", "20"), ("3", "40")]
    assert {base64.b64decode(each["payload"]) for each in media} == {b"\xff" * 160}
    assert [each["dtmf"]["digit"] for each in received if each["event"] == "dtmf"] == ["4", "#"]
    assert events[: events.index("mark")].count("media") >= 25
    assert (phone.heard().samples == from_mulaw(tone)[0]).sum() == len(tone)
