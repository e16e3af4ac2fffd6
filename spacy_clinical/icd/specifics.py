"""Turns each scored concept into billable codes, with the side and the encounter that the note supports."""

import torch

from ..nn.grounded import CodeOutputs
from .encounters import Encounters
from .proposals import Mention
from .scored import ScoredNote, attended
from .sides import Sides
from .stems import lower_words, stem

# In these chapters a visit is usually about one limb, eye or ear.
_ONE_SIDED = ("H", "M", "S", "G5", "L")


def specify(scored: ScoredNote, stems: list[str]) -> ScoredNote:
    """Both sides get a row each if there is no bilateral code. Where two rows meet in a code, the likelier stays."""
    concepts = scored.concepts
    assert concepts
    sides, encounters = Sides(scored.note, stems), Encounters(scored.note, concepts.terminology.descriptions)
    logits, attention = scored.outputs.logits.tolist(), scored.outputs.mention_attention.tolist()
    rows: dict[str, int] = {}
    mentions: dict[str, list[Mention]] = {}
    for row in sorted(range(len(logits)), key=lambda row: -logits[row]):
        concept = scored.codes[row]
        own = scored.mentions.get(concept, [])
        strongest = attended(own, attention[row])
        codes = [concept]
        if group := concepts.sides.get(concept):
            site = filter(None, map(stem, lower_words(concepts.title(concept))))
            found = sides.of(strongest, own, site, guesses=concept.startswith(_ONE_SIDED))
            if "bilateral" in found[:1] or {"right", "left"} <= set(found):
                found = ["bilateral"] if "bilateral" in group else ["right", "left"]
            else:
                found = found[:1] or ["unspecified"]
            codes = [concepts.code_for(concept, side) for side in found]
        for code in (encounters.extend(code, strongest) for code in codes):
            if rows.setdefault(code, row) == row and own:
                mentions[code] = own
    chosen = torch.tensor(list(rows.values()), device=scored.outputs.logits.device)
    outputs = CodeOutputs(*(tensor[chosen] for tensor in scored.outputs))
    return scored._replace(codes=list(rows), mentions=mentions, outputs=outputs)
