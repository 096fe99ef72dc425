"""Levels of a category that are one word spelt in several ways."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import pandas as pd

from .text import counted

# A column with more is one of identifiers.
_MOST_LEVELS = 20_000
_MOST_NOTES = 5


def unified(words: pd.Series, name: str, as_written: bool) -> tuple[pd.Series, list[str]]:
    """The words with each slip replaced by the usual spelling, and notes on every likeness found.

    Letter case can tell true levels apart, as in AA and aa, so it is a slip only where it is rare.
    With `as_written`, only spellings that look the same are joined.
    """
    found = words.value_counts()
    if len(found) > _MOST_LEVELS:
        return words, []
    counts, slips, notes = found.to_dict(), {}, []
    alike: dict[str, list[str]] = {}
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        alike.setdefault(_bare(word).casefold(), []).append(word)
    for spellings in alike.values():
        kept = spellings[:1]
        for word in spellings[1:]:
            usual = next((each for each in kept if _is_slip(word, each, counts, as_written)), None)
            rows = counted(counts[word], "row")
            if usual is None:
                notes.append(
                    f"{name!r} has both {kept[0]!r} and {word!r} ({rows}), which are kept apart. If "
                    "they are one level, spell them alike."
                )
                kept.append(word)
            else:
                slips[word] = usual
                notes.append(f"Read {word!r} in {name!r} ({rows}) as {usual!r}.")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{name!r} has {len(notes) - _MOST_NOTES:,} more such spellings."]
    return (
        words.map(lambda word: slips.get(word, word)).astype(words.dtype) if slips else words
    ), notes


def positions(words: Iterable[str], levels: Sequence[str]) -> list[int]:
    """Of each word among the levels, or of the only one that is spelt nearly so; or else −1."""
    exact = {level: n for n, level in enumerate(levels)}
    near: dict[str, int] = {}
    for level, n in exact.items():
        key = _bare(level).casefold()
        near[key] = -1 if key in near else n

    def position(word: str) -> int:
        whole = word.removesuffix(".0")
        return exact.get(word, exact.get(whole, near.get(_bare(word).casefold(), -1)))

    return list(map(position, words))


def _is_slip(word: str, usual: str, counts: Mapping[str, int], as_written: bool) -> bool:
    if unicodedata.normalize("NFC", word) == unicodedata.normalize("NFC", usual):
        return True
    if as_written:
        return False
    if _bare(word) == _bare(usual):
        return True
    if sum(map(str.isalpha, word)) < 3:
        return bool(counts[word] == 1 < counts[usual])
    return bool(counts[word] <= max(2, counts[usual] / 10))


def _bare(word: str) -> str:
    """In one Unicode form and width, and without full stops, other than those before a digit."""
    if not word.isascii():
        with suppress(UnicodeError):  # One stray byte makes a UTF-8 file read as Windows-1252.
            word = word.encode("cp1252").decode()
        word = unicodedata.normalize("NFKC", word)
    return re.sub(r"[.。](?!\d)", "", word).strip() or word
