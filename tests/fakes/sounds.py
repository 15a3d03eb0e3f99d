"""Sounds that are not words."""

import numpy as np

from voice.audio import WIDEBAND, Sound, level


def at_level(sound, decibels):
    return Sound((sound.samples * 10 ** ((decibels - level(sound.samples)) / 20)).astype(np.float32), sound.rate)


def _noise(seconds, smoothing):
    white = np.random.default_rng(1).normal(size=round(seconds * WIDEBAND))
    return np.convolve(white, np.hanning(smoothing + 2), "same")


def hiss(seconds=3):
    return at_level(Sound(_noise(seconds, 1), WIDEBAND), -35)


def door():
    thud = _noise(0.5, 30)
    return at_level(Sound(thud * np.exp(-12 * np.linspace(0, 0.5, len(thud))), WIDEBAND), -16)


def dog():
    """Two barks: a falling, rough pitch."""
    time = np.arange(round(0.16 * WIDEBAND)) / WIDEBAND
    phase = 2 * np.pi * np.cumsum(620 - 1500 * time) / WIDEBAND
    bark = (sum(np.sin(k * phase) / k for k in range(1, 7)) + 0.2 * _noise(0.16, 4)) * np.hanning(len(time))
    return at_level(Sound(np.concatenate([bark, np.zeros(WIDEBAND // 5), bark]), WIDEBAND), -16)


def cough(speech):
    """A grunt, which a detector takes for a voice, and then a rush of air."""
    grunt = speech.of("Uh.").at(WIDEBAND)
    air = _noise(0.25, 4) * np.linspace(0.04, 0, round(0.25 * WIDEBAND))
    return Sound(np.concatenate([grunt, air]).astype(np.float32), WIDEBAND)
