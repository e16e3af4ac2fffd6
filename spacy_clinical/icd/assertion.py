"""Cues that a condition is not the patient's, or not now. They are inputs to the network, which weighs them."""

import re

import numpy

# For each status: cues that govern the words after them, and cues that govern the words before them.
_CUES = {
    "negated": (
        r"no(?! (?:change|improvement|relief|better))|not|non|denie[sd]|deny|denying|without|w / o|negative for|"
        r"neg for|never|free of|absence of|neither|nor|n ' t|doubt|ruled out for",
        r"[:?=-] (?:no|none|denies|denied|negative|neg|absent)(?= [.,;]| $)|ruled out|excluded|unlikely|"
        r"(?:is|was|were|are) (?:negative|absent|not)|not (?:seen|present|identified|found)",
    ),
    "uncertain": (
        r"possibl[ey]|probabl[ey]|likely|suspect(?:ed)?|suspicio(?:n|us)|r / o|rule out|concern(?:ing)? for|"
        r"questionable|differential|ddx|versus|vs|consider|may|might|could|evaluate for|\?",
        r"versus|vs|suspected|possible|not excluded",
    ),
    "hypothetical": (
        r"if|should (?:you|he|she|they)|risks?|watch|monitor for|return|come back|call for|prevent(?:ion)?|avoid|prn|"
        r"in case|lead to|warn(?:ed|ing)|precautions|screen(?:ing)?|counsel+ed|educated|as needed",
        r"prophylaxis|ppx|precautions|screen(?:ing)?|risk|vaccine|vaccination|prevention",
    ),
    "past": (
        r"history|hx|h / o|pmh|s / p|status post|prior|previous(?:ly)?|remote|former|past|old",
        r"resolved|years ago|as a child|in childhood|in remission|in the past|healed",
    ),
    "relative": (
        r"family|fhx?|mother|father|mom|dad|sisters?|brothers?|aunt|uncle|grand(?:mother|father|parents?)|cousin|"
        r"maternal|paternal|parents?|siblings?|wife|husband|son|daughter",
        r"in (?:his|her|the|a) (?:mother|father|sister|brother|family)",
    ),
}
STATUSES = tuple(_CUES)
_PATTERNS = [[re.compile(rf"(?<= )(?:{cue})(?= )") for cue in pair] for pair in _CUES.values()]
_STOPS_FORWARD = frozenset("but however although though except yet endorses reports admits positive presents".split())
_STOPS_BACKWARD = _STOPS_FORWARD | {","}
_BACKWARD_REACH = 6


def find_statuses(words: list[str]) -> numpy.ndarray:
    """(words, statuses) for one sentence's lower-case words: 1 where a cue governs the word."""
    statuses = numpy.zeros((len(words), len(STATUSES)), dtype="float32")
    text = f" {' '.join(words)} "
    for column, (forward, backward) in enumerate(_PATTERNS):
        for cue in forward.finditer(text):
            for index in range(text.count(" ", 0, cue.end()), len(words)):
                if words[index] in _STOPS_FORWARD:
                    break
                statuses[index, column] = 1
        for cue in backward.finditer(text):
            for index in range(text.count(" ", 0, cue.start()) - 2, -1, -1)[:_BACKWARD_REACH]:
                if words[index] in _STOPS_BACKWARD:
                    break
                statuses[index, column] = 1
    return statuses
