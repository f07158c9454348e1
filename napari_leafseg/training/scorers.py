"""Fit a scorer to cases whose answers are known."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from napari_leafseg.model import Scorer

RIDGE = 15.0
_FEWEST = 10  # cases of each answer


class TooFewCases(ValueError):
    pass


@dataclass
class Cases:
    cues: list[np.ndarray] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)

    def add(self, cues: np.ndarray, answer: bool) -> None:
        self.cues.append(cues)
        self.answers.append(answer)

    def scorer(self, units: int = 0, count: int | None = None) -> Scorer:
        """Return the likeliest scorer of the first `count` cues. Cue 0 must be the constant 1."""
        if min(self.answers.count(True), self.answers.count(False)) < _FEWEST:
            raise TooFewCases
        raw, answers = np.array(self.cues)[:, :count], np.array(self.answers)
        standardise = np.diag(1 / np.append(1, raw[:, 1:].std(0) + 1e-3))
        standardise[0, 1:] = -raw[:, 1:].mean(0) * np.diag(standardise)[1:]
        cues, shape = raw @ standardise, (raw.shape[1] + 1, units + 1)

        def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(shape)
            odds, hidden = Scorer(weights)(cues), np.tanh(cues @ weights[:-1, 1:])
            miss = expit(odds) - answers
            paths = np.column_stack([np.ones(len(cues)), (1 - hidden**2) * weights[-1, 1:]])
            gradient = np.vstack([cues.T @ (miss[:, None] * paths), np.append(0, miss @ hidden)])
            loss = (np.logaddexp(0, odds) - answers * odds).sum()
            ridge = RIDGE if units else 1.0
            return loss + ridge * flat @ flat / 2, gradient.ravel() + ridge * flat

        start = np.random.default_rng(0).normal(0, 0.2, np.prod(shape))
        best = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 600})
        weights = best.x.reshape(shape)
        return Scorer(np.vstack([standardise @ weights[:-1], weights[-1]]))
