"""Whether two tickets' titles name the same problem, as far as their words can tell."""

import re

import snowballstemmer

_FILLER = re.compile(r"an?|the|is|are|in|on|at|of|to|with|when|for|and|в|на|с|при|и")


def stems(title: str) -> frozenset[str]:
    words = [word for word in re.findall(r"\w+", title.casefold()) if not _FILLER.fullmatch(word)]
    english, russian = snowballstemmer.stemmer("english"), snowballstemmer.stemmer("russian")
    return frozenset(russian.stemWords(english.stemWords(words)))


def same(title: str, other: str) -> bool:
    """One different word can be a different problem, so only order, form and filler may differ."""
    return title.casefold() == other.casefold() or (bool(words := stems(title)) and words == stems(other))
