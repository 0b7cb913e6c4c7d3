"""One interface over stills, sequences and movies. Frames are streamed, never all held."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from limo.errors import InputError
from limo.media import colour, sequences, stills
from limo.media.plate import Picture, Plate, develop
from limo.progress import SILENT, Progress
from limo.threads import ahead, mapped


class Footage(ABC):
    def __init__(self, path: Path, files: dict[int, Path], space: str | None) -> None:
        self.path = path
        self.files = files
        self.numbers = list(files)
        self.space = colour.resolve(space) if space else None

    @abstractmethod
    def plates(self, side: int, numbers: Sequence[int] | None = None) -> Iterator[Plate]:
        """These frames (all by default) in rising order, `side` pixels on the longer edge."""


class Stills(Footage):
    def __init__(
        self, path: Path, files: dict[int, Path], space: str | None, unrelated: bool
    ) -> None:
        super().__init__(path, files, space)
        self._unrelated = unrelated
        self._only: dict[int, Plate] = {}  # A lone still is decoded once for both passes.

    def plates(self, side: int, numbers: Sequence[int] | None = None) -> Iterator[Plate]:
        def load(number: int) -> tuple[Plate, tuple[int, ...]]:
            picture: Picture = stills.read_picture(self.files[number], self.space)
            return develop(picture, number, side), picture.pixels.shape[1::-1]

        if len(self.numbers) == 1:
            if side not in self._only:
                self._only[side] = load(self.numbers[0])[0]
            yield self._only[side]
            return
        first = None
        for plate, size in mapped(load, self.numbers if numbers is None else numbers):
            first = first or size
            if size != first and not self._unrelated:
                raise InputError(
                    self.files[plate.number],
                    f"is {size[0]}x{size[1]}, but earlier frames are {first[0]}x{first[1]}; "
                    "for unrelated stills, use --time independent",
                )
            yield plate


class Movie(Footage):
    def __init__(self, path: Path, space: str | None) -> None:
        from limo.media import movies

        self._timeline = movies.timeline(path)
        super().__init__(path, dict.fromkeys(range(1, len(self._timeline) + 1), path), space)

    def plates(self, side: int, numbers: Sequence[int] | None = None) -> Iterator[Plate]:
        from limo.media import movies

        numbers = self.numbers if numbers is None else numbers
        indices = (int(self._timeline[number - 1]) for number in numbers)
        pictures = movies.read_pictures(self.path, indices, side, self.space)
        return ahead(develop(p, number, side) for number, p in zip(numbers, pictures, strict=True))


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
