import { api, pair } from "./api.js";

const GATHER_MS = 4_000;
const CONNECT_MS = 15_000;
const NO_ROUTE =
  "The audio could not connect (ICE failed). This browser must reach the server's UDP ports: " +
  "use host networking in Docker, or name a TURN server in webrtc.ice_servers.";
const MICROPHONE = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the browser's address bar.",
  NotFoundError: "No microphone was found. Connect one, and call again.",
  NotReadableError: "The microphone is in use. Close the program that has it, and call again.",
};

async function microphone() {
  if (!navigator.mediaDevices) throw new Error("A browser gives the microphone only to https or localhost pages.");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, noiseSuppression: true } });
  } catch (error) {
    throw new Error(MICROPHONE[error.name] ?? `The microphone failed: ${error.message}`);
  }
}

function gathered(peer) {
  return new Promise((resolve) => {
    setTimeout(resolve, GATHER_MS);
    peer.onicegatheringstatechange = () => peer.iceGatheringState === "complete" && resolve();
  });
}

// `on` has connected(), report(report) and ended(error), which is called once.
export class Call {
  #on;
  #peer;
  #stream;
  #timer;
  #over = false;

  constructor(slug, speaker, on) {
    this.#on = on;
    this.#place(slug, speaker).catch((error) => this.end(error));
  }

  end(error) {
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.#peer?.close();
    clearTimeout(this.#timer);
    if (!this.#over) this.#on.ended(error);
    this.#over = true;
  }

  async #place(slug, speaker) {
    const { ice_servers: iceServers } = await api("/webrtc");
    this.#stream = await microphone();
    if (this.#over) return this.end();
    const peer = (this.#peer = new RTCPeerConnection({ iceServers }));
    peer.addTrack(this.#stream.getAudioTracks()[0], this.#stream);
    peer.ontrack = ({ track }) => (speaker.srcObject = new MediaStream([track]));
    let connected = false;
    peer.onconnectionstatechange = () => {
      if (peer.connectionState === "failed") this.end(new Error(connected ? "The connection was lost." : NO_ROUTE));
    };
    const captions = peer.createDataChannel("captions");
    captions.onmessage = ({ data }) => this.#on.report(JSON.parse(data));
    captions.onclose = () => this.end(connected ? undefined : new Error(NO_ROUTE));
    captions.onopen = () => {
      connected = true;
      clearTimeout(this.#timer);
      this.#on.connected();
    };
    await Promise.all([gathered(peer), peer.setLocalDescription()]);
    const { sdp } = await api(`${pair(slug)}/calls`, { sdp: peer.localDescription.sdp });
    this.#timer = setTimeout(() => this.end(new Error(NO_ROUTE)), CONNECT_MS);
    await peer.setRemoteDescription({ type: "answer", sdp });
  }
}
