"""Where results live on a Doc. Values are plain data, so they survive `DocBin` and `n_process`."""

from spacy.tokens import Doc, Span

PHI = "phi"


def register_extensions() -> None:
    for name in ("redacted", "replacements", "icd_codes", "context"):
        if not Doc.has_extension(name):
            Doc.set_extension(name, default=None)
    if not Span.has_extension("phi_score"):
        # A span that someone else put in the group is taken as certain.
        Span.set_extension("phi_score", default=1.0)
