"""One spelling for what a sample sheet's column says in several: dates, decimals and case."""

import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta

from napari_leafseg.io.choices import DateOrder
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.written_dates import Written, order_question, reading_in, readings

_DATE_HEADING = re.compile(r"date|datum|sown|sowing|sowed|planted|germinat|harvest|fecha")
_GENETIC = re.compile(r"geno|gene|line|allele|mutant|accession|ecotype|construct|strain")
_CASELESS = re.compile(r"wt|wild[-_ ]?type|[a-z]+\d*-\d+", re.IGNORECASE)  # Col-0, phyB-9
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.IGNORECASE)
_SERIAL_ZERO = datetime(1899, 12, 30)
_MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})


def tidied(
    column: str, cells: list[str], where: str, order: DateOrder | None
) -> tuple[list[str], list[str]]:
    """Return a column's cells, and notes on them. `where` names it in a question."""
    cells = ["" if cell in _MISSING else cell for cell in cells]
    texts = [text for text, _ in Counter(filter(None, cells)).most_common()]
    genetic, notes = bool(_GENETIC.search(column)), []
    spelling = {} if genetic else _dates(column, texts, where, order) or _decimals(texts)
    if not spelling:
        alike = defaultdict(list)
        for text in texts:
            alike[text.casefold()].append(text)
        for usual, *others in alike.values():
            # PHYB and phyB are different genotypes.
            if others and genetic and not _CASELESS.fullmatch(usual):
                notes.append(
                    f"{usual} and {others[0]} differ only in case, and are two values of {column}."
                )
            else:
                spelling |= dict.fromkeys(others, usual)
    return [spelling.get(cell, cell) for cell in cells], notes


def _decimals(texts: list[str]) -> dict[str, str]:
    """1,500 may be either number, so a column with only such commas stays as it is."""
    if not all(re.fullmatch(r"-?\d+([.,]\d+)?", text) for text in texts):
        return {}
    commas = [text for text in texts if "," in text]
    if all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) for text in commas):
        return {}
    return {text: text.replace(",", ".") for text in commas}


def _dates(column: str, texts: list[str], where: str, order: DateOrder | None) -> dict[str, str]:
    """Return ISO 8601 for the texts that are dates. Where they may be ids, the heading decides."""
    headed = bool(_DATE_HEADING.search(column))
    spelling = {
        text: _iso(_SERIAL_ZERO + timedelta(minutes=round(float(text.replace(",", ".")) * 1440)))
        for text in texts
        if headed and re.fullmatch(r"[45]\d{4}([.,]\d+)?", text)
    }
    for short in (False, True) if headed else (False,):
        bare = {x: _WEEKDAY.sub("", _ZONE.sub("", x)) for x in texts if x not in spelling}
        whole = {
            text
            for reading in readings(list(bare.values()), short=short).values()
            for (text, own), dates in zip(bare.items(), reading, strict=True)
            if _is_whole(own, dates) and (headed or not own.isdecimal())
        }
        dated = [text for text in bare if text in whole]
        plain = [bare[text] for text in dated]
        possible = readings(plain, short=short)
        if all(re.match(r"\d\d?\.\d\d?\.\d", x) for x in plain) and "dmy" in possible:
            possible = {"dmy": possible["dmy"]}  # with dots, the day comes first
        elif len(possible) > 1 and order in (None, "none"):
            raise Unanswered([order_question(plain, possible, f" in {where}")])
        if order and len(possible) > 1:
            possible = {order: reading_in(order, plain, short=short)}
        for reading in possible.values():
            spelling |= {x: _iso(d[0].time) for x, d in zip(dated, reading, strict=True) if d}
    return spelling


def _is_whole(text: str, dates: list[Written]) -> bool:
    return len(dates) == 1 and dates[0].span == (0, len(text))


def _iso(time: datetime) -> str:
    return time.isoformat(timespec="seconds").removesuffix("T00:00:00")
