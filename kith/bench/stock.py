"""The peer: a Twilio bot made of Pipecat's own parts, with their default settings.

Run as `python -m kith.bench.stock PORT MODEL_URL WHISPER_FOLDER VOICE_FILE`.
"""

import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Response, WebSocket
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import TTSSpeakFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.workers.runner import WorkerRunner


def stock_app(port: int, model_url: str, whisper: str, voice: Path) -> FastAPI:
    app = FastAPI()

    @app.get("/healthz")
    async def health() -> None: ...

    @app.post("/twilio/voice")
    async def answer() -> Response:
        stream = f'<Stream url="ws://127.0.0.1:{port}/twilio/stream"/>'
        return Response(f"<Response><Connect>{stream}</Connect></Response>", media_type="text/xml")

    @app.websocket("/twilio/stream")
    async def stream(socket: WebSocket) -> None:
        await socket.accept()
        await socket.receive_json()
        stream_id = (await socket.receive_json())["streamSid"]
        serializer = TwilioFrameSerializer(stream_id, params=TwilioFrameSerializer.InputParams(auto_hang_up=False))
        params = FastAPIWebsocketParams(
            audio_in_enabled=True, audio_out_enabled=True, serializer=serializer, allowed_origins=[]
        )
        await _converse(FastAPIWebsocketTransport(socket, params), model_url, whisper, voice)

    return app


async def _converse(transport: FastAPIWebsocketTransport, model_url: str, whisper: str, voice: Path) -> None:
    user, assistant = LLMContextAggregatorPair(
        LLMContext([{"role": "system", "content": "You are a friendly companion."}]),
        user_params=LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer()),
    )
    stages = [
        transport.input(),
        WhisperSTTService(settings=WhisperSTTService.Settings(model=whisper)),
        user,
        OpenAILLMService(api_key="none", base_url=model_url),
        PiperTTSService(download_dir=voice.parent, settings=PiperTTSService.Settings(voice=voice.stem)),
        transport.output(),
        assistant,
    ]
    worker = PipelineWorker(Pipeline(stages), params=PipelineParams(audio_out_sample_rate=8000))

    async def greet(*_: object) -> None:
        await worker.queue_frame(TTSSpeakFrame("Hello, it is good to hear from you."))

    async def stop(*_: object) -> None:
        await worker.cancel()

    transport.add_event_handler("on_client_connected", greet)
    transport.add_event_handler("on_client_disconnected", stop)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    port, model_url, whisper, voice = sys.argv[1:]
    uvicorn.run(stock_app(int(port), model_url, whisper, Path(voice)), host="127.0.0.1", port=int(port))
