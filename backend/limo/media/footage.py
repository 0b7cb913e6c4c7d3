"""One interface over stills, sequences and movies. Frames are streamed, never all held."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from limo.errors import InputError
from limo.media import colour, sequences, stills
from limo.media.plate import Picture, Plate, develop
from limo.progress import SILENT, Progress
from limo.threads import ahead, mapped

_MOST_BRACKETS = 15


class Footage(ABC):
    def __init__(self, path: Path, files: dict[int, Path], space: str | None) -> None:
        self.path = path
        self.files = files
        self.numbers = list(files)
        self.space = colour.resolve(space) if space else None

    @abstractmethod
    def plates(self, side: int, numbers: Sequence[int] | None = None) -> Iterator[Plate]:
        """These frames (all by default) in rising order, `side` pixels on the longer edge."""

    @abstractmethod
    def pictures(self, numbers: Sequence[int] | None = None) -> Iterator[Picture]:
        """Likewise, at their full size and still encoded."""


class Stills(Footage):
    def __init__(
        self, path: Path, files: dict[int, Path], space: str | None, unrelated: bool
    ) -> None:
        super().__init__(path, files, space)
        self.unrelated = unrelated

    def plates(self, side: int, numbers: Sequence[int] | None = None) -> Iterator[Plate]:
        def load(number: int) -> tuple[Plate, tuple[int, ...]]:
            picture: Picture = stills.read_picture(self.files[number], self.space)
            return develop(picture, number, side), picture.pixels.shape[1::-1]

        first = None
        for plate, size in mapped(load, self.numbers if numbers is None else numbers):
            first = first or size
            if size != first and not self.unrelated:
                raise InputError(
                    self.files[plate.number],
                    f"is {size[0]}x{size[1]}, but earlier frames are {first[0]}x{first[1]}; "
                    "for unrelated stills, use --time independent",
                )
            yield plate

    def pictures(self, numbers: Sequence[int] | None = None) -> Iterator[Picture]:
        files = (self.files[number] for number in numbers or self.numbers)
        return ahead(stills.read_picture(file, self.space) for file in files)


class Movie(Footage):
    def __init__(self, path: Path, space: str | None) -> None:
        from limo.media import movies

        self._timeline = movies.timeline(path)
        super().__init__(path, dict.fromkeys(range(1, len(self._timeline) + 1), path), space)

    def plates(self, side: int, numbers: Sequence[int] | None = None) -> Iterator[Plate]:
        numbers = numbers or self.numbers
        pictures = self._decode(side, numbers)
        return ahead(develop(p, number, side) for number, p in zip(numbers, pictures, strict=True))

    def pictures(self, numbers: Sequence[int] | None = None) -> Iterator[Picture]:
        return ahead(self._decode(2**16, numbers or self.numbers))

    def _decode(self, side: int, numbers: Sequence[int]) -> Iterator[Picture]:
        from limo.media import movies

        indices = (int(self._timeline[number - 1]) for number in numbers)
        return movies.read_pictures(self.path, indices, side, self.space)


def open_footage(
    path: Path,
    space: str | None = None,
    *,
    siblings: bool = False,
    unrelated: bool = False,
    progress: Progress = SILENT,
) -> Footage:
    """`siblings` takes a numbered still to mean its sequence; `unrelated` lets frames differ."""
    if path.suffix.lower() in sequences.MOVIES and not path.is_dir():
        return Movie(path, space)
    if siblings and path.is_file():
        return Stills(path, sequences.find_siblings(path), space, unrelated)
    return Stills(path, sequences.find_frames(path, unrelated, progress), space, unrelated)


def find_brackets(footage: Footage) -> dict[int, float]:
    """Each photo's stops over the middle one's, if EXIF shows that they are brackets."""
    if (
        not isinstance(footage, Stills)
        or footage.unrelated
        or not 2 <= len(footage.files) <= _MOST_BRACKETS
    ):
        return {}
    exposures = {number: stills.read_exposure(file) for number, file in footage.files.items()}
    known = {number: math.log2(value) for number, value in exposures.items() if value}
    if not known or max(known.values()) - min(known.values()) < 0.9:
        return {}
    if len(known) < len(exposures):
        bare = footage.files[min(set(exposures) - set(known))]
        raise InputError(bare, "has no exposure time in its EXIF, unlike the other brackets")
    distinct = {round(stops, 2): number for number, stops in reversed(known.items())}
    middle = known[distinct[sorted(distinct)[len(distinct) // 2]]]
    return {number: known[number] - middle for number in distinct.values()}


def fingerprint(files: Iterable[Path]) -> str:
    """Tells one edit of these files from another, wherever they are mounted."""
    digest = hashlib.sha256()
    distinct = list(dict.fromkeys(files))
    for file in distinct:
        digest.update(f"{file.name}:{file.stat().st_size}".encode(errors="replace"))
    for file in distinct[:1] + distinct[-1:]:
        with file.open("rb") as stream:
            digest.update(stream.read(2**20))
    return digest.hexdigest()
