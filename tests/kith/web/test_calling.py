import asyncio
import re

import numpy as np
import pytest
from playwright.async_api import expect

from companion import tool
from companion.memory.attachments import keep_sent
from tests.fakes.model import Answer
from tests.fakes.services import png
from tests.fakes.speech import plain
from voice.audio import WIDEBAND, Sound, to_pcm

ALLOW, DENY = "--use-fake-ui-for-media-stream", "--use-fake-ui-for-media-stream=deny"
STORY = "Once upon a time there was a lighthouse by the sea. " + "Every night its keeper climbed the stairs. " * 9
# A microphone that says what the test gives it, and a tap on each thing that the page takes a level from.
RIG = """
navigator.mediaDevices.getUserMedia = async () => {
  const audio = new AudioContext({ sampleRate: 16000 }), out = audio.createMediaStreamDestination();
  const hum = new ConstantSourceNode(audio, { offset: 0.0001 });
  hum.connect(out);
  hum.start();
  window.say = (samples) => {
    const source = new AudioBufferSourceNode(audio, { buffer: audio.createBuffer(1, samples.length, 16000) });
    source.buffer.getChannelData(0).set(samples.map((each) => each / 32768));
    source.connect(out);
    source.start();
  };
  return (window.microphone = out.stream);
};
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (to) {
  if (to instanceof AnalyserNode) window.speaking = this;
  return connect.apply(this, arguments);
};
const Socket = WebSocket;
window.WebSocket = class extends Socket { constructor(url) { super(url); window.socket = this; } };
"""
START_RECORDING = """() => {
  const tap = speaking.context.createMediaStreamDestination();
  speaking.connect(tap);
  (window.recorder = new MediaRecorder(tap.stream)).start();
}"""
RECORDED_SAMPLES = """async (rate) => {
  const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
  recorder.stop();
  const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await (await recorded).data.arrayBuffer());
  return [...sound.getChannelData(0)].join();
}"""
# With no answer taken in, ICE cannot succeed.
NO_UDP = "RTCPeerConnection.prototype.setRemoteDescription = async () => {};"


def finished(page, role):
    return page.locator(f".thread .{role}:not(.partial) > p")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def ring(page, link, *scripts):
    await page.add_init_script(RIG + "".join(scripts))
    await page.goto(link)
    await button(page, "Call").click()
    await expect(finished(page, "assistant")).to_contain_text(["transcribed"])


async def write(page, text):
    await page.get_by_label("Write to Alice").fill(text)
    await page.keyboard.press("Enter")


@pytest.mark.parametrize("has_udp", [True, pytest.param(False, marks=pytest.mark.slow)])
async def test_a_call_is_heard_captioned_cut_into_and_stored(browser, link, model, speech, api, has_udp):
    model.will_say(
        lambda messages: (
            STORY if "story" in messages[-1]["content"].splitlines()[-1] else "The weather is lovely today."
        )
    )

    async def say(words):
        await page.evaluate(
            "(samples) => say(samples)", np.frombuffer(to_pcm(speech.of(words).at(WIDEBAND)), np.int16).tolist()
        )

    async with browser(ALLOW) as page:
        await ring(page, link, "" if has_udp else NO_UDP)
        await expect(page.get_by_text("ICE failed")).to_have_count(0 if has_udp else 1)
        await say("Please tell me a story.")
        await expect(page.locator(".thread .assistant.partial")).to_contain_text("lighthouse")
        await expect(page.locator(".speaking")).to_have_text("Alice")
        await say("Wait, what is the weather like today?")
        await expect(page.locator(".thread .interrupted")).to_contain_text("cut off")
        await page.evaluate(START_RECORDING)
        await expect(finished(page, "assistant").last).to_have_text("The weather is lovely today.")
        await asyncio.sleep(1)  # the jitter buffer's last words
        heard = np.array((await page.evaluate(RECORDED_SAMPLES, WIDEBAND)).split(","), np.float32)
        assert await page.evaluate("!speaker.paused && !speaker.muted") == has_udp
        assert "weather" in plain(await finished(page, "user").last.text_content())
        await button(page, "Hang up").click()
        await expect(page.get_by_text("The call has ended.")).to_be_visible()
        await expect(page.get_by_text("Browser call")).to_be_visible()
        await expect(page.get_by_role("alert")).to_be_hidden()
        shown = await page.locator(".thread li > p").all_text_contents()
    assert "lovely" in await speech.words_in(Sound(heard, WIDEBAND))
    stored = (await api.get("messages")).json()["messages"]
    assert [each["text"] + " — cut off" * each["interrupted"] for each in stored] == shown
    assert [len(each["text"]) < len(STORY) / 2 for each in stored if each["interrupted"]] == [True]


async def test_in_a_call_they_can_mute_type_see_media_and_look_around(browser, link, alice, model, switchboard):
    async def show_map():
        return await keep_sent(alice.memory(owner[0]), "map.png", png(), "<b>Sun</b>")

    owner = []
    alice.tools = lambda relationship: owner.append(relationship) or [tool(show_map)]
    model.will_say(Answer(tools=[("show_map", {})]), "Here it is.")
    async with browser(ALLOW) as page:
        await ring(page, link)
        await button(page, "Mute").click()
        assert await page.evaluate("microphone.getTracks()[0].enabled") is False
        await write(page, "My sister lives in Lisbon.")
        await expect(page.get_by_alt_text("<b>Sun</b>")).to_have_js_property("naturalWidth", 8)
        await expect(page.locator(".note")).to_have_text("Remembered: My sister lives in Lisbon.")
        await page.get_by_role("link", name="Us", exact=True).click()
        await page.get_by_role("link", name="Talk").click()
        await expect(button(page, "Hang up")).to_be_visible()
        await switchboard.close()
        await expect(page.get_by_text("The call has ended.")).to_be_visible()
        await expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.slow
async def test_a_dropped_call_rings_again(browser, link):
    async with browser(ALLOW) as page:
        await ring(page, link, "delete window.RTCPeerConnection;")
        await page.evaluate("socket.close()")
        await expect(page.get_by_text("Reconnecting")).to_be_visible()
        await expect(page.get_by_text("Just talk")).to_be_visible()
        await write(page, "Are you a real person?")
        await expect(finished(page, "user")).to_have_text("Are you a real person?")


async def test_the_microphone_is_chosen_in_mid_call(browser, link):
    spy = """const replace = RTCRtpSender.prototype.replaceTrack;
    RTCRtpSender.prototype.replaceTrack = function (track) {
      document.title = track.label;
      return replace.call(this, track);
    };"""
    async with browser(ALLOW) as page:
        await page.add_init_script(spy)
        await page.goto(link)
        await button(page, "Call").click()
        await expect(page.get_by_text("Just talk")).to_be_visible()
        await page.get_by_label("Microphone", exact=True).select_option(label="Fake Audio Input 2")
        await expect(page).to_have_title("Fake Audio Input 2")


async def test_each_reason_that_a_call_cannot_begin_explains_itself(browser, link):
    async def refusal(address, explanation):
        await page.goto(address)
        await button(page, "Call").click()
        await expect(page.get_by_role("alert")).to_have_text(re.compile(explanation))
        await expect(button(page, "Call")).to_be_enabled()

    async with browser(DENY) as page:
        await refusal(link, "microphone is blocked. Allow it")
        await refusal(link.replace("127.0.0.1", "kith.local"), "only to https pages")
        await page.add_init_script(RIG + "delete window.RTCPeerConnection;")
        await page.add_init_script("{const W = WebSocket; WebSocket = function (url) { return new W(`${url}s`); };}")
        await refusal(link, "ICE failed, and WebSockets do not get through")
