"""The open de-identifiers that the benchmarks compare with, at their default settings. Each needs its own install."""

from collections.abc import Callable
from importlib.resources import files
from itertools import groupby

# From notes to each one's (start, end, label).
Finder = Callable[[list[str]], list[list[tuple[int, int, str]]]]


def load_presidio() -> Finder:
    import tldextract

    # Its e-mail check would otherwise download a list of suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

    engine = BatchAnalyzerEngine(AnalyzerEngine())

    def find(texts: list[str]) -> list[list[tuple[int, int, str]]]:
        results = engine.analyze_iterator(texts, language="en", batch_size=32)
        return [[(each.start, each.end, each.entity_type) for each in result] for result in results]

    return find


def load_philter() -> Finder:
    from philter_lite import detect_phi, load_filters
    from philter_lite.asterisk import transform_text_asterisk

    filters = load_filters(files("philter_lite") / "configs" / "philter_delta.toml")

    def find_in(text: str) -> list[tuple[int, int, str]]:
        """It gives no labels, and its output is the note with characters starred out."""
        starred = transform_text_asterisk(text, detect_phi(text, filters)[0])
        runs = groupby(range(len(text)), key=lambda index: starred[index] != text[index])
        return [(indices[0], indices[-1] + 1, "PHI") for is_gone, run in runs if is_gone and (indices := list(run))]

    return lambda texts: list(map(find_in, texts))


PEERS = {"presidio": load_presidio, "philter": load_philter}
