"""Upper, lower and title case."""


def match_case(word: str, model: str) -> str:
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word.lower() if model.islower() else word[:1].upper() + word[1:]
