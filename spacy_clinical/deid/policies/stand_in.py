"""One patient's stand-ins for names, places and numbers. A word has the same one wherever it occurs."""

import ipaddress
import re
import string
from collections.abc import Callable, Sequence

import regex

from ...text.case import match_case
from ...text.numbers import ordinal_suffix
from ...text.tokenizer import essence, plain
from .key import Key
from .words import NAME_WORD, STATE_OF, STATES, kind_of_name, stand_ins

_PART = regex.compile(rf"{NAME_WORD.pattern}|\p{{N}}+")
_ORDINAL = re.compile(r"([0-9]+)(st|nd|rd|th)\b", re.IGNORECASE)
_AROUND_NAMES = frozenset("dr mr mrs ms prof jr sr ii iii iv md rn np phd".split())
# Words that say what kind of place it is, and not which.
_GENERIC = frozenset(
    "academy and associates at bank building care center centre church clinic clinics co college community company "
    "corp county ctr elementary family floor for general group health healthcare high home hosp hospice hospital house "
    "inc institute insurance lake llc med medical medicine memorial middle nursing of park pharmacy practice regional "
    "rehab rehabilitation river school st the unit university urgent".split()
)
# At the start, as in University Hospital, these do say which.
_NAMING = frozenset("church college community county family general memorial park regional university".split())
_STREET_KINDS = (
    "ave avenue blvd boulevard circle court ct dr drive lane ln parkway pl place rd road st street way".split()
)
_STREET_NAME = re.compile(rf"\b([a-z]+)\s+(?=(?:{'|'.join(_STREET_KINDS)})\b)")
_STREET_PARTS = frozenset(_STREET_KINDS) | frozenset(
    "apartment apt box building fl floor highway hwy route ste suite unit po p o n e s w ne nw se sw th nd".split()
)
_WEB_WORDS = frozenset("http https www com org net edu gov".split())
_ATTEMPTS = 20


class StandIns:
    def __init__(self, key: Key, patient: str) -> None:
        self._key = key
        self._patient = patient

    def _choose(self, items: Sequence[str], kind: str, value: str, whole: str) -> str:
        """The item for `value`, or the next if that occurs in the `whole` identifier or holds the value."""
        first = self._key.choose(range(len(items)), self._patient, kind, essence(value))
        value, whole = essence(value), essence(whole)
        for step in range(len(items)):
            item = items[(first + step) % len(items)]
            if essence(item) not in whole and (len(value) < 3 or value not in essence(item)):
                break
        return item

    def _listed(self, kind: str, value: str, whole: str) -> str:
        return match_case(self._choose(stand_ins()[kind], kind, value, whole), value)

    def initials(self, letters: str) -> str:
        return "".join(map(self._letter, filter(str.isalpha, letters)))

    def _letter(self, letter: str) -> str:
        others = string.ascii_lowercase.replace(essence(letter)[:1] or "-", "")
        new = self._key.choose(others, self._patient, "initial", essence(letter))
        return new.upper() if letter.isupper() else new

    def characters(self, text: str, letters: str = string.ascii_lowercase) -> str:
        """Other digits and letters in the same places. Punctuation and case play no part in the choice."""
        places = [index for index, character in enumerate(text) if character.isalnum()]
        new = list(text)
        for attempt in range(_ATTEMPTS):
            numbers = self._key.numbers(len(places), self._patient, "characters", essence(text), str(attempt))
            for index, number in zip(places, numbers, strict=True):
                old = text[index]
                # A first digit stays zero, or not zero, as the readers of such numbers expect.
                digits = "0123456789" if index != places[0] else "0" if old == "0" and len(places) > 2 else "123456789"
                alphabet = letters if old.isalpha() else digits
                chosen = alphabet[number % len(alphabet)]
                new[index] = chosen.upper() if old.isupper() else chosen
            if essence("".join(new)) != essence(text):
                break
        return "".join(new)

    def number(self, text: str) -> str:
        """The same with or without its prefix and its leading zeros."""
        match = re.fullmatch(r"(\D*)([0\W]*)([1-9].*)", text, re.DOTALL)
        return self.characters(match[1]) + match[2] + self.characters(match[3]) if match else self.characters(text)

    def _by_word(self, text: str, for_word: Callable[[str], str], kept: frozenset[str]) -> str:
        def swap(match: regex.Match[str]) -> str:
            word = match[0]
            if essence(word) in kept or (word in "sS" and text[: match.start()].endswith("'")):
                return word
            if not word[0].isalpha():
                return self.characters(word)
            # Initials and acronyms stay that.
            is_letters = plain(word).isascii() and (len(word) == 1 or not re.search("[aeiouy]", essence(word)))
            return self.initials(word) if is_letters else for_word(word)

        new = _PART.sub(swap, text)
        return new if new != text or not kept else self._by_word(text, for_word, frozenset())

    def name(self, text: str) -> str:
        return self._by_word(text, lambda word: self._listed(kind_of_name(word), word, text), _AROUND_NAMES)

    def city(self, text: str) -> str:
        return self._listed("towns", text, text)

    def place(self, text: str) -> str:
        def swap(word: str) -> str:
            is_acronym = word == text and word.isupper() and len(word) <= 4
            return self.characters(word) if is_acronym else self._listed("towns", word, text)

        words = [word for word in map(essence, text.split()) if word != "the"]
        kept = _GENERIC - _NAMING.intersection(words[:1])
        # In Lake Park Hospital only the last word says what kind of place it is.
        return self._by_word(text, swap, frozenset(words[-1:]) if kept.issuperset(words) else kept)

    def street(self, text: str) -> str:
        kept = _STREET_PARTS.difference(_STREET_NAME.findall(text.lower()))
        new = self._by_word(text, lambda word: self._listed("streets", word, text), kept)
        return _ORDINAL.sub(lambda match: match[1] + match_case(ordinal_suffix(int(match[1]) % 100), match[2]), new)

    def state(self, text: str) -> str:
        old = STATE_OF.get(essence(text))
        code, name = self._key.choose(
            [state for state in STATES if state != old], self._patient, "state", (old or [essence(text)])[0]
        )
        return match_case(code if len(essence(text)) == 2 else name, text)

    def country(self, text: str) -> str:
        return self._listed("countries", text, text)

    def job(self, text: str) -> str:
        return self._listed("jobs", text, text)

    def phone(self, text: str) -> str:
        def swap(match: re.Match[str]) -> str:
            return match[1] + self.characters(match[2])

        # The country code and "ext" stay, so the number is the same with or without them.
        new = re.sub(r"((?:\+?1[-. ]*(?=\(?\d{3}\)?[-. ]?\d{3}[-. ]?\d{4})|\+1)?)(\d(?:[\d\s()./-]*\d)?)", swap, text)
        is_plain = not re.search(r"[^\W\d]", re.sub(r"extension|ext|x", "", text, flags=re.IGNORECASE))
        return new if is_plain else self.characters(text)

    def email(self, text: str) -> str:
        user, at, domain = text.rpartition("@")
        if not at:
            return self.name(text)
        # These domains are reserved, so no stand-in is anyone's address.
        reserved = self._choose(["example.com", "example.net", "example.org"], "domain", domain, domain)
        return f"{self.name(user)}@{match_case(reserved, domain) if domain.isupper() else reserved}"

    def url(self, text: str) -> str:
        return self._by_word(text, lambda word: self._listed("towns", word, text), _WEB_WORDS)

    def ip_address(self, text: str) -> str:
        try:
            ipaddress.IPv4Address(text)
        except ValueError:
            return self.characters(text, "abcdef")
        numbers = self._key.numbers(4, self._patient, "address", text)
        return ".".join(str((int(old) + 1 + n % 254) % 255) for old, n in zip(text.split("."), numbers, strict=True))
