"""Stand-in identifiers for training text, so that the tagger learns contexts and not our notes' names."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from random import Random

from faker import Faker
from faker.providers.address.en_US import Provider as Addresses

from ..corpora.notes import LabelledNote
from ..deid.labels import ID_LABELS, NAME_LABELS
from ..text.case import match_case
from .dates import another_age, another_date

_NAME_LOCALES = (
    "en_US en_IE en_IN en_NZ es_MX pt_BR fr_FR de_DE it_IT pl_PL tr_TR nl_NL sv_SE fi_FI cs_CZ id_ID".split()
)
_OTHER_SCRIPTS = "zh_CN ko_KR ru_RU ar_AA hi_IN el_GR".split()
_PARTICLES = frozenset("van von der den de del la le da di dos bin ibn al el st jr sr ii iii baby girl boy".split())
_FACILITIES = (
    "Hospital|Medical Center|Med Ctr|Clinic|General|Memorial|Regional|Health|Health Center|Family Practice|Rehab|"
    "Manor|Pavilion|Care Center|Community Hospital|Urgent Care|Cancer Center|Children's|VA|Methodist|Presbyterian|"
    "Nursing Home|Hospice|Institute|University Hospital|Medical Group|Pediatrics|Orthopedics|House|Hosp"
).split("|")
_BUSINESSES = (
    "Construction|Foods|Motors|Steel|High School|Elementary|Middle School|College|University|Bank|Pharmacy|Drug|"
    "Logistics|Farms|Insurance|Mutual|Baptist Church|Plumbing|Industries|Inc|Market|Diner|Electric|Transit|Academy"
).split("|")
_LANDMARKS = "Park|Lake|Creek|Island|Beach|Valley|Heights|Trail|Airport|State Park|Bay|Mountain|River|Square".split("|")
_ID_SHAPES = (
    "#######|########|#########|######|##########|###-##-##|##-##-##-#|?#######|??######|???#########|??-######|"
    "####-####|?##-#####|###-###-###|#??#-??#-??##|??##-####-??|### ### ###|#####|?#?#?####|??-####-#####|#####?"
).split("|")
_PHONE_SHAPES = (
    "###-###-####|(###) ###-####|###.###.####|##########|###-####|### ### ####|+1 ###-###-####|1-###-###-####|"
    "(###)###-####|###/###-####|#-####|###-###-#### x###"
).split("|")
_TITLE_BEFORE = re.compile(r"\b(?:dr|mr|mrs|ms|miss|doctor)\.?\s*$", re.IGNORECASE)


def _faker_names(kind: str, locales: list[str]) -> list[list[str]]:
    providers = [import_module(f"faker.providers.person.{locale}").Provider for locale in locales]
    return [sorted(getattr(provider, kind)) for provider in providers]


class IdentifierSource:
    """Draws from the gazetteers where they are present, from Faker, and from the notes' own identifiers."""

    def __init__(
        self,
        notes: Iterable[LabelledNote],
        gazetteers: dict[str, list[str]],
        rng: Random,
        names: Iterable[dict[str, list[str]]] = (),
        terms: dict[str, list[str]] | None = None,
    ) -> None:
        """names: the given and family names of each origin. terms: more identifiers, by label."""
        self._rng = rng
        self._lists = gazetteers
        self._faker = Faker("en_US", use_weighting=False)
        self._faker.seed_instance(rng.getrandbits(32))
        kinds = {"first_names": "first_names", "surnames": "last_names"}
        self._world_names = {kind: _faker_names(listed, _NAME_LOCALES) for kind, listed in kinds.items()}
        self._other_scripts = {kind: _faker_names(listed, _OTHER_SCRIPTS) for kind, listed in kinds.items()}
        for origin in names:
            self._world_names["first_names"].append(origin["given"])
            self._world_names["surnames"].append(origin["family"])
        common = [*gazetteers["first_names"][:3000], *self._world_names["first_names"][0]]
        self._first_names = {name.lower() for name in common}
        self._seen = defaultdict(list, {label: list(values) for label, values in (terms or {}).items()})
        words = set()
        for note in notes:
            for text, label in note.segments:
                if label:
                    self._seen[label].append(text)
                else:
                    words.update(re.findall(r"(?<=\bthe )[a-z]{4,8}\b", text))
        self._nouns = sorted(words) or ["place"]

    def replace(self, text: str, label: str, before: str, chosen: dict[str, str]) -> str:
        """Another identifier of the same kind and case.

        before: the text that leads up to it. chosen: the note's replacements so far, which keep it consistent.
        """
        if label in NAME_LABELS:
            return self._person(text, before, chosen)
        if label == "DATE":
            return another_date(text, self._rng)
        if label == "AGE":
            return another_age(text, self._rng)
        new = chosen.setdefault(f"{label} {text.lower()}", self._other(text, label))
        return match_case(new, text) if text.islower() or (text.isupper() and len(text) > 5) else new

    def _listed(self, name: str, fallback: str) -> str:
        """Half the draws favour the head of the list, where the common entries are."""
        values = self._lists[name]
        if not values:
            return fallback
        skewed = name in ("surnames", "first_names", "cities") and self._rng.random() < 0.6
        return string.capwords(values[int(len(values) * self._rng.random() ** (4 if skewed else 1))])

    def _name(self, kind: str) -> str:
        foreign = self._rng.choice(self._rng.choice(self._world_names[kind]))
        return foreign if self._rng.random() < 0.35 else self._listed(kind, foreign)

    def _personal_name(self, kind: str) -> str:
        draw = self._rng.random()
        if draw < 0.008:
            return self._rng.choice(self._rng.choice(self._other_scripts[kind]))
        return self._name(kind) + (f"{self._rng.choice('- ')}{self._name(kind)}" if draw < 0.04 else "")

    def _city(self) -> str:
        return self._listed("cities", self._faker.city())

    def _person(self, text: str, before: str, chosen: dict[str, str]) -> str:
        def swap(match: re.Match[str]) -> str:
            word, key = match[0], match[0].lower()
            if key in _PARTICLES:
                return word
            if len(word) == 1 or (len(text) <= 3 and not text.istitle() and key not in self._first_names):
                return self.scramble(word)
            if word == text:
                is_first = key in self._first_names and not _TITLE_BEFORE.search(before)
            elif separator := re.search(r"[,^]", text):
                is_first = match.start() > separator.start()
            else:
                is_first = match.start() == 0 and " " in text
            name = self._personal_name("first_names" if is_first else "surnames")
            return match_case(chosen.setdefault(key, name), word)

        new = re.sub(r"[^\W\d_]+", swap, text)
        if len(parts := new.split(" ")) == 2 and new.replace(" ", "").isalpha() and self._rng.random() < 0.2:
            forms = ["{1}, {0}", "{0} {2}. {1}", "{0[0]}. {1}", "{0} {1[0]}.", "{0} {1[0]}", "{1},{0} {2}"]
            return self._rng.choice(forms).format(*parts, self.scramble(parts[0][0]))
        return new

    def scramble(self, text: str) -> str:
        alphabets = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
        return "".join(self._rng.choice(next((kind for kind in alphabets if c in kind), c)) for c in text)

    def _shaped(self, shapes: list[str]) -> str:
        return self.scramble(self._rng.choice(shapes).replace("#", "0").replace("?", "A"))

    def new_digits(self, text: str) -> str:
        return re.sub(r"\d+", lambda digits: self.scramble(digits[0]), text)

    def _other(self, text: str, label: str) -> str:
        rng, faker = self._rng, self._faker
        seen = rng.choice(self._seen[label] or [text])
        place = self._city() if rng.random() < 0.6 else self._name("surnames")
        if label in ("HOSPITAL", "ORGANIZATION") and text.isupper() and text.isalpha() and len(text) <= 5:
            options = [text, self.scramble(text), self.scramble(text[:2]) + rng.choice(["H", "MC", "C", "U", "HC"])]
        elif label == "HOSPITAL":
            built = f"{place} {rng.choice(_FACILITIES)}"
            short = [place, f"St. {self._name('first_names')}'s"]
            options = [seen, built, *([self._listed("hospitals", built)] if " " in text else short)]
        elif label == "ORGANIZATION":
            options = [seen, seen, seen, f"{place} {rng.choice(_BUSINESSES)}", f"{place} {seen.split()[-1]}"]
            if text.istitle():
                # A business may be named with any ordinary words.
                options.append(" ".join(rng.choices(self._nouns, k=2)).title())
        elif label == "LOCATION-OTHER":
            options = [seen, seen, f"{self._listed('counties', place)} County", f"{place} {rng.choice(_LANDMARKS)}"]
        elif label == "CITY":
            options = [seen, self._city(), self._city(), self._city()]
        elif label == "STATE":
            options = list(Addresses.states_abbr if len(text) == 2 else Addresses.states)
        elif label == "COUNTRY":
            options = [seen, re.split(r" \(|,", faker.country())[0]]
        elif label == "STREET":
            options = [self.new_digits(seen), faker.street_address(), self._listed("streets", seen)]
        elif label == "PROFESSION":
            options = [seen, self._listed("jobs", faker.job().split(",")[0]).lower()]
        elif label in ("PHONE", "FAX"):
            options = [self.new_digits(text), self.new_digits(seen), self._shaped(_PHONE_SHAPES)]
        elif label in ID_LABELS and label != "SSN":
            other = rng.choice(self._seen[rng.choice([kind for kind in ID_LABELS if self._seen[kind]])])
            options = [self.new_digits(seen), self.scramble(text), self.scramble(other), self._shaped(_ID_SHAPES)]
        elif label in ("EMAIL", "USERNAME", "URL"):
            user = rng.choice([faker.user_name(), self.scramble("a") + self._name("surnames").lower()])
            made = {"EMAIL": f"{user}@{faker.domain_name()}", "USERNAME": user, "URL": faker.uri()}
            options = [self.new_digits(seen), made[label]]
        else:
            options = [self.new_digits(text)]
        return rng.choice(options)
