"""Logistic regression from an encoder's features to words, which is how an encoder is scored.

It is convex and solved to convergence, so a better score comes from better features and not from
a head that had longer to train.
"""

import dataclasses

import numpy as np
import scipy.optimize
import scipy.special

from data_pipelines.images.photo_words import Split

_PENALTIES = 2.0 ** np.arange(2, -14, -1)


@dataclasses.dataclass(frozen=True)
class WordHead:
    """logits = (features - centre) / spread @ kernel + bias"""

    centre: np.ndarray
    spread: float
    kernel: np.ndarray
    bias: np.ndarray
    penalty: float = 0.0
    """The fit minimised the mean loss plus this times half the kernel's sum of squares."""

    @classmethod
    def blind(cls, features: np.ndarray, targets: np.ndarray) -> "WordHead":
        """Knows only how frequent each word is."""
        centre = features.mean(axis=0)
        # One spread for all features, since their own would blow up those that are nearly dead.
        spread = float((features - centre).std()) or 1.0
        kernel = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        return cls(centre, spread, kernel, prior_logits(targets))

    def losses(self, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
        logits = (features - self.centre) / self.spread @ self.kernel + self.bias
        return word_losses(logits, targets)


def prior_logits(targets: np.ndarray) -> np.ndarray:
    return scipy.special.logit(targets.mean(axis=0))


def word_losses(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each photo, the binary cross-entropy in nats, summed over the words."""
    softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
    return (softplus - targets * logits).sum(axis=1, dtype=np.float64)


def fit_head(features: np.ndarray, targets: np.ndarray, split: Split) -> WordHead:
    """Eases the penalty for as long as the loss on the selection photos falls."""
    problem = Regression(features[split.train], targets[split.train])
    selection = features[split.selection], targets[split.selection]
    heads = (problem.solve(penalty) for penalty in _PENALTIES)
    best = next(heads)
    for head in heads:
        if head.losses(*selection).mean() >= best.losses(*selection).mean():
            break
        best = head
    return best


class Regression:
    """Posed on the principal axes, each weight in units of its curvature: a few steps solve it."""

    def __init__(self, features: np.ndarray, targets: np.ndarray):
        self._blind, self._targets = WordHead.blind(features, targets), targets
        inputs = (features - self._blind.centre) / self._blind.spread
        variances, self._axes = np.linalg.eigh(inputs.T @ inputs / len(inputs))
        self._inputs = np.column_stack([inputs @ self._axes, np.ones(len(inputs), np.float32)])
        self._curvature = np.outer([*variances.clip(0), 1], targets.var(axis=0))
        self._weights = np.vstack([self._blind.kernel, self._blind.bias])

    def solve(self, penalty: float) -> WordHead:
        """Starts from the last solution."""
        penalties = np.full((len(self._weights), 1), penalty, np.float32)
        penalties[-1] = 0  # The bias is free.
        units = (self._curvature + penalties) ** -0.5

        def unpack(vector: np.ndarray) -> np.ndarray:
            return (vector.reshape(units.shape) * units).astype(np.float32)

        def loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
            weights = unpack(vector)
            logits, pull = self._inputs @ weights, penalties * weights
            loss = word_losses(logits, self._targets).mean() + (pull * weights).sum() / 2
            errors = (scipy.special.expit(logits) - self._targets) / len(logits)
            return loss, ((self._inputs.T @ errors + pull) * units).ravel()

        first = (self._weights / units).ravel()
        solution = scipy.optimize.minimize(
            loss_and_gradient, first, jac=True, method="L-BFGS-B", tol=1e-6
        )
        self._weights = unpack(solution.x)
        kernel, bias = self._axes @ self._weights[:-1], self._weights[-1]
        return dataclasses.replace(self._blind, kernel=kernel, bias=bias, penalty=float(penalty))
