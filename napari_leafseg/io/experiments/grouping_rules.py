"""The rules that give each image a series, and the choice among them where it is safe."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.name_labels import (
    Label,
    by_folder,
    by_name,
    by_parts,
    spelled_alike,
)
from napari_leafseg.io.experiments.rounds import (
    Shot,
    comes_in_rounds,
    in_order,
    numbered,
    rounds_of,
    usual_size,
)
from napari_leafseg.io.experiments.sheet_join import series_of_images
from napari_leafseg.io.experiments.sheets import Sheet
from napari_leafseg.io.questions import Answer, Question
from napari_leafseg.io.timelapse.choices import By, Choices
from napari_leafseg.io.timelapse.name_parts import HOLDERS, daytime_in, name_key, parts_of
from napari_leafseg.words import some_of

_SESSION = timedelta(hours=3)


class Grouped(NamedTuple):
    by: By
    labels: Sequence[str | None]
    """Each shot's series: empty for one that is named after the whole folder, None for none."""
    why: str = ""
    """What those with no series are."""
    questions: tuple[Question, ...] = ()
    order: tuple[str, ...] = ()


def group(
    shots: Sequence[Shot], undated: Sequence[str], choices: Choices, sheet: Sheet | None
) -> Grouped:
    """`shots` are in order of name, and `undated` has their names without dates."""
    by = choices.by
    if by is By.AUTO and (choices.parts or choices.order):
        by = By.NAME if choices.parts else By.ORDER
    if by is By.SHEET or (by is By.AUTO and sheet and sheet.names_series_of_images):
        if not (sheet and sheet.names_series_of_images):
            raise LeafsegError(
                "To group by the sample sheet, give one with the columns image and series."
            )
        labels = series_of_images(sheet, [shot.name for shot in shots])
        return Grouped(By.SHEET, labels, "Images for which the sample sheet has no single series")
    if by is By.ONE or not shots:
        return Grouped(By.ONE, [""] * len(shots))
    if by is By.FOLDER:
        return Grouped(by, by_folder(shots, undated))
    if by is By.ORDER:
        return _by_order(shots, choices)
    if by is By.NAME and choices.parts:
        labels = spelled_alike(by_parts(undated, choices.parts))
        return Grouped(by, labels, "Images whose names have too few parts")
    if by is By.NAME:
        return Grouped(by, _texts(by_name(shots, undated)))
    return _automatic(shots, undated, choices)


def _texts(labels: Sequence[Label]) -> list[str | None]:
    """A folder that holds one series gives it its name."""
    owns = defaultdict(set)
    for label in labels:
        owns[label.folder].add(name_key(label.own))
    texts = [x.folder if x.folder and len(owns[x.folder]) == 1 else str(x) for x in labels]
    # Two folders are two series, however alike they are spelled.
    alike = spelled_alike([x.own for x in labels])
    return [
        text if text == label.folder else str(label._replace(own=own or ""))
        for text, label, own in zip(texts, labels, alike, strict=True)
    ]


def _automatic(shots: Sequence[Shot], undated: Sequence[str], choices: Choices) -> Grouped:
    labels = by_name(shots, undated)
    strays = _strays(labels)
    usual = [i for i in range(len(shots)) if i not in strays]
    texts = dict(zip(usual, _texts([labels[i] for i in usual]), strict=True))
    series = defaultdict(list)
    for index, text in texts.items():
        if shots[index].name not in choices.moved:
            series[text].append(shots[index])
    by = By.FOLDER if all(texts[i] == labels[i].folder for i in usual) else By.NAME
    if len(set(texts.values())) == 1 and not labels[usual[0]].folder:
        by = By.ONE
        if not _names_holder(labels[usual[0]].own):
            texts = dict.fromkeys(texts, "")
    doubt = _doubt(by, list(series.values()), [labels[i] for i in usual], choices)
    questions = (_rule_question(doubt, shots, undated, labels),) if doubt else ()
    why = "Images that are named unlike the others"
    return Grouped(by, [texts.get(i) for i in range(len(shots))], why, questions)


def _strays(labels: Sequence[Label]) -> set[int]:
    """Return the images whose name is one of a kind, in a folder where most share theirs."""
    keys = [(label.folder, name_key(label.own)) for label in labels]
    counts, sizes = Counter(keys), Counter(label.folder for label in labels)
    alone = Counter(folder for (folder, _), count in counts.items() if count == 1)
    return {
        index
        for index, (key, label) in enumerate(zip(keys, labels, strict=True))
        if counts[key] == 1
        and alone[label.folder] < sizes[label.folder] / 2
        and not _names_holder(label.own)
    }


def _doubt(by: By, series: list[list[Shot]], labels: list[Label], choices: Choices) -> str:
    """Return why the grouping by names and folders may be wrong, if it may."""
    if not choices.interval and (mixed := [own for own in series if comes_in_rounds(own)]):
        return f"Images such as {mixed[0][0].name} were taken several at a time, with long pauses."
    if len(series) < 2:
        return ""
    if len({daytime_in(str(label)) for label in labels} - {-1}) > 1:
        return "Words such as am and pm in the names may tell the time of day, and not the series."
    shots = [shot for own in series for shot in own]
    stepped = all(shot.time or any(x.is_step for x in parts_of(shot.name)) for shot in shots)
    if by is By.FOLDER:
        spans = sorted((min(t), max(t)) for own in series if (t := [x.time for x in own if x.time]))
        apart = all(late[0] - early[1] > _SESSION for early, late in pairwise(spans))
        brief = all(last - first < _SESSION for first, last in spans)
        if all(_names_holder(label.folder) for label in labels):
            return ""
        if len(spans) == len(series) and apart and brief:
            return "Each subfolder holds one short session, so it may be a day and not a series."
        if not stepped and all(re.fullmatch(r"[a-z]?\d+", x.folder, re.IGNORECASE) for x in labels):
            return "The subfolders' numbers may count series or days."
        return ""
    if any(label.vague for label in labels):
        return "A number in the names may count the series, or the images of one."
    if sum(len(own) == 1 for own in series) > len(series) / 2:
        first_day = len(rounds_of(shots)) == 1 and all(_names_holder(x.own) for x in labels)
        return "" if first_day else "Few of the names come twice."
    if not stepped and not all(_names_holder(str(label)) for label in labels):
        return "The names do not say which part is the series and which the time."
    return ""


def _names_holder(text: str) -> bool:
    return any(part.word in HOLDERS and part.number for part in parts_of(text))


def _rule_question(
    doubt: str, shots: Sequence[Shot], undated: Sequence[str], labels: Sequence[Label]
) -> Question:
    """Offer each rule that gives another grouping, with the series that it would make."""
    offers: list[tuple[str, str, dict[str, object], Sequence[str | None]]] = [
        ("By subfolder", "--group-by folder", {"by": By.FOLDER}, by_folder(shots, undated)),
        ("By name", "--group-by name", {"by": By.NAME, "parts": ()}, _texts(labels)),
    ]
    for number, part in enumerate(parts_of(undated[0]), 1):
        if not part.is_step:
            title, option = f"By part {number} of the name", f"--name-part {number}"
            offers.append(
                (title, option, {"by": By.NAME, "parts": (number,)}, by_parts(undated, [number]))
            )
    answers, seen = [], set()
    for title, option, changes, texts in offers:
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        split = tuple(numbers[text] for text in texts)
        useful = len(numbers) > 1 and (len(numbers) < len(shots) or title == "By name")
        if useful and None not in numbers and split not in seen:
            seen.add(split)
            names = [text or "the rest" for text in numbers]
            answers.append(Answer(f"{title}: {some_of(names)}", option, changes))
    if len(rounds_of(shots)) > 1 and (size := usual_size(shots)) > 1:
        label = f"By shooting order: {size} series, always photographed in the same order"
        answers.append(Answer(label, f"--order {size}", {"by": By.ORDER, "order": numbered(size)}))
    answers.append(Answer("They are all one series", "--group-by one", {"by": By.ONE}))
    return Question("by", f"{doubt} How do the images form series?", tuple(answers))


def _by_order(shots: Sequence[Shot], choices: Choices) -> Grouped:
    order = choices.order or numbered(usual_size(shots))
    shown = [choices.renamed.get(name, name) for name in order]
    rule_name = dict(zip(shown, order, strict=True))
    placed: dict[str, str] = {}
    questions = []
    for own in rounds_of(shots, len(order)):
        placed |= in_order(own, shown, choices.moved)
        if open_ := [x.name for x in own if x.name not in placed and x.name not in choices.moved]:
            questions.append(_round_question(own, open_, len(order)))
    labels = [rule_name[placed[x.name]] if x.name in placed else None for x in shots]
    why = "Images of a round with too many or too few"
    return Grouped(By.ORDER, labels, why, tuple(questions), order)


def _round_question(shots: Sequence[Shot], open_: list[str], size: int) -> Question:
    when = f" on {shots[0].time:%Y-%m-%d}" if shots[0].time else ""
    fix = (
        "Leave out those that were taken twice (--leave-out IMAGE)"
        if len(shots) > size
        else "Move the images before and after the gap to their series (--move IMAGE=SERIES)"
    )
    span = open_[0] if len(open_) == 1 else f"{open_[0]}..{open_[-1]}"
    leave = Answer(
        f"Leave out the {len(open_)} whose series is not known",
        f"--leave-out {shlex.quote(span)}",
        {"moved": dict.fromkeys(open_)},
    )
    return Question(
        "round",
        f"The round{when}, {shots[0].name} to {shots[-1].name}, has {len(shots)} images for {size} "
        f"series, so their order does not tell which is which. {fix}, or:",
        (leave,),
    )
