"""A coded corpus as three JSON Lines files: the form in which training reads every one of them."""

import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Corpus
from ..text.decoding import DecodingError, open_text
from .coded import SPLITS, CodedNote, to_example

# All training notes, in this epoch's order -> the epoch's notes, real and new.
Augmenter = Callable[[Sequence[CodedNote], random.Random], Iterator[CodedNote]]


def write_coded(notes: Iterable[tuple[str, CodedNote]], folder: Path) -> None:
    """notes: each with its split."""
    folder.mkdir(mode=0o700, parents=True)
    with ExitStack() as stack:
        files = {
            split: stack.enter_context((folder / f"{split}.jsonl").open("w", encoding="utf-8")) for split in SPLITS
        }
        for split, note in notes:
            print(json.dumps(note._asdict()), file=files[split])


def _parse(line: str, where: str) -> CodedNote:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError(f"{where}: it is not valid JSON.") from None
    match record:
        case {"id": str() | int() as name, "text": str(text), "codes": list(codes)}:
            if all(isinstance(code, str) and code.strip() for code in codes):
                return CodedNote(str(name), text, tuple(dict.fromkeys(code.strip().upper() for code in codes)))
            raise ValueError(f"{where}: each code must be a string. As a number it would lose its zeros.")
    raise ValueError(f'{where}: a record needs an "id", a "text" and a list of "codes".')


def read_coded(folder: Path, split: str) -> Iterator[CodedNote]:
    path = Path(folder, f"{split}.jsonl")
    if not path.is_file():
        raise ValueError(f"{path}: there is no such file.")
    try:
        with path.open("rb") as stream:
            lines = enumerate(open_text(stream), start=1)
            yield from (_parse(line, f"{path}, line {number}") for number, line in lines if line.strip())
    except DecodingError as error:
        raise ValueError(f"{path}: {error}.") from None


@registry.readers("spacy_clinical.CodedNotes.v1")
def make_coded_reader(path: Path, split: str, shuffle: bool = False, augmenter: Augmenter | None = None) -> Corpus:
    """path: a folder with `train.jsonl`, `dev.jsonl` and `test.jsonl`, whose records have `id`, `text` and `codes`.

    shuffle: take a new order on each pass. Only the texts are held in memory, and no Doc.
    augmenter: `spacy_clinical.MixNotes`, `spacy_clinical.BackTranslate`, or null.
    """
    read_once = cache(lambda: list(read_coded(path, split)))

    def read_examples(nlp: Language) -> Iterator[Example]:
        # Training seeds the global generator.
        chance = random.Random(random.random())
        notes = chance.sample(read_once(), len(read_once())) if shuffle else read_once()
        return (to_example(nlp, note) for note in (augmenter(notes, chance) if augmenter else notes))

    return read_examples
