"""What a column is for, judged by its name and by its values."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from ssae_jax.data.samples import canonical

CLASS_NAMES = ("label", "class", "gas", "labels", "class label", "gas name", "gas type", "gas class")
BOOKKEEPING = re.compile(
    r"index|idx|id|uid|unnamed|row|nr|number|num|serial|seq|sequence|counter|sample|scan|frame|step|cycle"
    r"|time|timestamp|datetime|date|day|days|week|month|months|year|hour|hours|minutes|sec|secs|seconds|millis"
    r"|elapsed|epoch|duration|age|zeit|dose|dosage|conc|concentration|konzentration|amount|ppm|ppb|ppmv"
    r"|batch|run|trial|rep|replicate|repeat|repetition|session|experiment|board|device|group|fold|split"
    r"|label|class|target|code"
)
NEVER = re.compile(r"unnamed|id|dose|conc|concentration|amount|label|class")  # not even in a set of columns
ALONE = re.compile(r"|#|[it]|ts|ms|no\.|[tn] ?[(\[].*|t m?s|level \d")  # only as the whole name
AMBIENT = re.compile(
    r"temp|temperature|humidity|humid|hum|rh|pressure|press|baro|altitude|dew|dewpoint|ambient"
)


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """The form in which column names are matched: `S1 Mean`, `s1_mean` and `s1_mean:` are one."""
    return re.sub(r"[\s_]+", " ", canonical(name)).strip(" :").removeprefix("c#")  # Orange's flag


def find(name: str, names: Iterable[str]) -> str | None:
    return next((own for own in names if key(own) == key(name)), None)


def unique(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that came before."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[key(name)] += 1
        result.append(name if seen[key(name)] == 1 else f"{name} ({seen[key(name)]})")
    return result


def words(name: str) -> list[str]:
    """The words of `sampleID`, `Time (s)` or `conc_ppm`, without numbers."""
    return re.findall(r"[^\W\d_]+", canonical(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def families(names: Sequence[str]) -> list[bool]:
    """For each name, whether it is one of a numbered set, as the features of an array are."""
    stems = [re.sub(r"\d+", "0", key(name)) for name in names]
    counts = Counter(stems)
    return [counts[stem] >= 3 for stem in stems]


def is_bookkeeping(name: str) -> bool:
    return bool(ALONE.fullmatch(key(name))) or any(map(BOOKKEEPING.fullmatch, words(name)))


def bookkeeping(names: Sequence[str]) -> list[bool]:
    """For each name, whether it is an index, a time or a dose. `s1_rise_time`, `s2_rise_time` … are not."""
    tails = [
        tuple(words(name)[1:]) if not is_bookkeeping(" ".join(words(name)[:1])) else () for name in names
    ]
    counts = Counter(filter(None, tails))
    return [
        is_bookkeeping(name)
        and (any(map(NEVER.fullmatch, words(name))) or not (numbered or counts[tail] >= 4))
        for name, numbered, tail in zip(names, families(names), tails, strict=True)
    ]


def is_ambient(name: str) -> bool:
    return any(map(AMBIENT.fullmatch, words(name))) or bool(
        re.search(r"°\s*[cf]|%\s*r\.?h|hpa|r\.h\.", key(name))
    )


def counts_rows(values: np.ndarray) -> np.ndarray:
    """For each column, whether it is an index or a clock: it moves in even steps, or holds Unix times."""
    if len(values) < 8:
        return np.zeros(values.shape[1], dtype=bool)
    low, high = np.percentile(np.diff(np.sort(values, axis=0), axis=0), [10, 90], axis=0)
    even = (low > 0) & (high < 1.5 * low)
    unix = (
        (values.min(axis=0) > 1e9) & (np.ptp(values, axis=0) > 0) & (np.diff(values, axis=0) >= 0).all(axis=0)
    )
    return (even | unix) & (np.mean(even | unix) <= 0.5)


def is_setting(values: np.ndarray) -> np.ndarray:
    """For each column, whether it takes a few set values, as a dose does, while the others vary."""
    kinds = 1 + (np.diff(np.sort(values, axis=0), axis=0) != 0).sum(axis=0)
    return (kinds > 1) & (kinds <= min(50, len(values) / 4)) & (np.median(kinds) > 0.8 * len(values))
