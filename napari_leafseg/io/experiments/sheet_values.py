"""One spelling for what a sample sheet's column says in several: dates, decimals and case."""

import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from unicodedata import normalize

from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.timelapse.choices import DateOrder
from napari_leafseg.io.timelapse.written_dates import Written, order_question, reading_in, readings

_DATE_HEADING = re.compile(r"date|datum|sown|sowing|sowed|planted|germinat|harvest|fecha")
_GENETIC = re.compile(r"geno|gene|line|allele|mutant|accession|ecotype|construct|strain|zygos")
_CASELESS = re.compile(r"wt|wild[-_ ]?type|[a-z]+\d*-\d+", re.IGNORECASE)  # Col-0, phyB-9
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.IGNORECASE)
_SERIAL_ZERO = datetime(1899, 12, 30)
_MISSING = re.compile(r"NA|N/A|n/a|NaN|nan|NULL|#N/A|#NV|#[A-Z/0]+[!?]")  # null is an allele


def tidied(
    column: str, cells: list[str], where: str, order: DateOrder | None
) -> tuple[list[str], list[str]]:
    """Return a column's cells, and notes on them. `where` names it in a question."""
    cells = ["" if _MISSING.fullmatch(cell) else normalize("NFC", cell) for cell in cells]
    counts = Counter(filter(None, cells))
    texts = sorted(counts, key=lambda text: (-counts[text], text.isupper(), _plain(text) != text))
    genetic = bool(_GENETIC.search(column))
    spelling = {} if genetic else _dates(column, texts, where, order) or _decimals(texts)
    spelling = spelling or _commonest(texts, genetic)
    notes = []
    if genetic or column == "treatment":
        notes = _near_twins(column, list(dict.fromkeys(spelling.get(x, x) for x in texts)))
    if genetic and (dates := [x for x in texts if re.fullmatch(r"\d{4}-\d\d-\d\d", x)]):
        notes.append(f"The {column} {dates[0]} may be a name that a spreadsheet took for a date.")
    return [spelling.get(cell, cell) for cell in cells], notes


def _plain(text: str) -> str:
    return normalize("NFKC", text).removesuffix(".")


def _commonest(texts: list[str], genetic: bool) -> dict[str, str]:
    """Give texts that differ only in case the first one's. But PHYB and phyB are two genotypes."""
    usual: dict[str, str] = {}
    spelling = {}
    for text in texts:
        key = _plain(text)
        key = key if genetic and not _CASELESS.fullmatch(key) else key.casefold()
        spelling[text] = usual.setdefault(key, text)
    return spelling


def _near_twins(column: str, texts: list[str]) -> list[str]:
    """Each would be a group of its own in a figure."""
    alike = defaultdict(list)
    for text in texts:
        alike[re.sub(r"(?<=\w)[-_ ](?=\w)", "", text.casefold())].append(text)
    return [
        f"{own[0]} and {own[1]} are nearly alike, but count as two values of {column}."
        for own in alike.values()
        if len(own) > 1
    ]


def _decimals(texts: list[str]) -> dict[str, str]:
    """1,500 may be either number, so a column stays as it is unless its other cells tell which."""
    fitting = [
        {text: re.sub(f"[{others}]", "", text).replace(mark, ".") for text in texts}
        for mark, others in ((".", ", '"), (",", ". '"))
        if any(mark in text for text in texts)
        and all(
            re.fullmatch(rf"-?(\d+|[1-9]\d{{0,2}}([{others}]\d{{3}})+)([{mark}]\d+)?", text)
            for text in texts
        )
    ]
    unsure = all(re.fullmatch(r"-?\d+|-?[1-9]\d{0,2}[.,]\d{3}", text) for text in texts)
    return {} if unsure or not fitting else fitting[0]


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
            raise Unanswered(
                [order_question(plain, possible, f" in {where}", "--sheet-date-order")]
            )
        if order and len(possible) > 1:
            possible = {order: reading_in(order, plain, short=short)}
        for reading in possible.values():
            spelling |= {x: _iso(d[0].time) for x, d in zip(dated, reading, strict=True) if d}
    return spelling


def _is_whole(text: str, dates: list[Written]) -> bool:
    return len(dates) == 1 and dates[0].span == (0, len(text))


def _iso(time: datetime) -> str:
    return time.isoformat(timespec="seconds").removesuffix("T00:00:00")
