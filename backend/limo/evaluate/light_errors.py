"""The three errors of LIT (Tsesmelis et al., 2017). SSIM is taken on sRGB images."""

import numpy as np
from skimage.metrics import structural_similarity

from limo.evaluate.time_lapse import encode
from limo.lights.solving import Array


def dissimilarity(guess: Array, truth: Array) -> float:
    """1 - SSIM of two linear [H, W, 3] images. Its mean over targets is e_RE."""
    return 1 - float(
        structural_similarity(encode(truth), encode(guess), data_range=1, channel_axis=2)
    )


def estimation_error(guesses: Array, truths: Array) -> tuple[float, dict[int, int]]:
    """e_EST, and the guess for each true light that has one.

    Each guess goes to the light that it is most like. Where two compete the worse is left out, and
    a light without a guess counts as 1.
    """
    errors = np.array([[dissimilarity(guess, truth) for truth in truths] for guess in guesses])
    matches: dict[int, int] = {}
    for guess in np.argsort(errors.min(1)):
        matches.setdefault(int(errors[guess].argmin()), int(guess))
    total = sum(errors[guess, truth] for truth, guess in matches.items())
    return float(total + len(truths) - len(matches)) / len(truths), matches


def identification_error(levels: Array, truths: Array, matches: dict[int, int]) -> float:
    """e_ID: the mean absolute error of [T, K] levels. A light without a guess is taken as off."""
    guessed = np.zeros_like(truths)
    guessed[:, list(matches)] = levels[:, list(matches.values())]
    return float(np.abs(guessed - truths).mean())
