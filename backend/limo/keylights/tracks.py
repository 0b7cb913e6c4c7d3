"""Following each light through a shot, so that it keeps its identity."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from limo.keylights.finding import Sighting
from limo.keylights.spots import Spot

_STEP = math.radians(20)  # The farthest that a light moves between frames,
_RETURN = math.radians(8)  # and from where it went dark to where it comes back.
_STEADYING = 4  # Sightings either side, whose widest radius counts.
_MOST_IN_ALL = 4  # Times the most at once. A cut brings new lights.

Track = dict[int, Sighting]  # By the frame's index.


@dataclass(frozen=True)
class Course:
    """Where to look for one light on every frame."""

    spots: list[Spot]
    sighted: frozenset[int]


def follow_lights(frames: Iterable[list[Sighting]], most: int) -> list[Course]:
    """The strongest lights first, with no more than `most` sighted on any frame."""
    tracks: list[Track] = []
    count = 0
    for count, sightings in enumerate(frames, 1):
        _extend(tracks, sightings, count - 1)
    tracks.sort(key=lambda track: -sum(seen.share**2 for seen in track.values()))
    courses: list[Course] = []
    lit = np.zeros(count, int)
    for track in tracks:
        if len(courses) < _MOST_IN_ALL * most and lit[list(track)].max() < most:
            lit[list(track)] += 1
            courses.append(_course(track, count))
    return courses


def _extend(tracks: list[Track], sightings: list[Sighting], index: int) -> None:
    pairs = []
    for track in tracks:
        last = next(reversed(track))
        expected, reach = track[last].spot.direction, _STEP if last == index - 1 else _RETURN
        if last == index - 1 and last - 1 in track:  # Lights that pass close by keep their way.
            expected = 2 * expected - track[last - 1].spot.direction
            expected /= np.linalg.norm(expected)
        for seen in sightings:
            if (cosine := seen.spot.direction @ expected) > math.cos(reach):
                pairs.append((cosine, track, seen))
    unmatched = list(sightings)
    for _, track, seen in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in track and seen in unmatched:
            track[index] = seen
            unmatched.remove(seen)
    tracks += [{index: seen} for seen in unmatched]


def _course(track: Track, count: int) -> Course:
    """Where a light was not sighted it may only be dim, so its spot stays where it was last."""
    spots = [seen.spot for seen in track.values()]
    radii = np.array([spot.radius for spot in spots])
    steady = [
        Spot(spot.direction, float(np.max(radii[max(k - _STEADYING, 0) : k + _STEADYING + 1])))
        for k, spot in enumerate(spots)
    ]
    latest = (np.searchsorted(list(track), np.arange(count), "right") - 1).clip(0)
    return Course([steady[k] for k in latest], frozenset(track))
