import asyncio

import pytest
from aiortc import RTCConfiguration, RTCPeerConnection

from companion.store.relationship import Relationship
from kith.settings import Settings

pytestmark = pytest.mark.virtual_time


async def offer(*kinds):
    """From a browser that has gone by the time it is answered."""
    peer = RTCPeerConnection(RTCConfiguration([]))
    for kind in kinds:
        peer.addTransceiver(kind)
    peer.createDataChannel("captions")
    await peer.setLocalDescription(await peer.createOffer())
    await peer.close()
    return {"sdp": peer.localDescription.sdp}


@pytest.mark.parametrize("kinds", [(), ("video",), ("audio", "audio")])
async def test_an_offer_must_send_one_audio_track(api, kinds):
    response = await api.post("calls", json=await offer(*kinds))
    assert (response.status_code, "one audio track" in response.text) == (422, True)


async def test_a_browser_that_never_connects_is_given_up_with_advice_and_leaves_nothing(api, database, caplog):
    answer = (await api.post("calls", json=await offer("audio"))).json()["sdp"]
    assert {line.split()[4] for line in answer.splitlines() if line.startswith("a=candidate")} == {"127.0.0.1"}
    await asyncio.sleep(25)
    assert "webrtc.ice_servers" in caplog.text
    assert not await Relationship.find(database, "alice", "me")


class TestWithARelay:
    @pytest.fixture
    def settings(self, tmp_path):
        relay = {"ice_servers": ["turn:127.0.0.1:3478"], "username": "kith", "credential": "password"}
        return Settings(home=tmp_path / "home", webrtc=relay)

    async def test_the_page_is_told_how_to_use_it(self, api, server):
        [relay] = (await api.get(f"{server}/api/webrtc")).json()["ice_servers"]
        assert relay == {"urls": "turn:127.0.0.1:3478", "username": "kith", "credential": "password"}
