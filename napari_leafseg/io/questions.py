"""What only a person can decide. The window asks; the command line names the options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from napari_leafseg.errors import LeafsegError


@dataclass(frozen=True)
class Answer:
    label: str
    option: str
    """How it is given on the command line."""
    changes: Mapping[str, Any]
    """The keyword arguments that give it, to whatever asked."""


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    answers: tuple[Answer, ...]

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"  {x.option}    {x.label}" for x in self.answers)])


class Unanswered(LeafsegError):
    """Going on would take a guess."""

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__(tuple(questions))
        self.questions = tuple(questions)

    def __str__(self) -> str:
        return "\n".join(map(str, self.questions))
