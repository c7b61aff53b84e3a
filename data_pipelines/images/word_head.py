"""Logistic regression from an encoder's features to words, which is how an encoder is scored.

It is convex and solved to convergence, so a better score comes from better features and not from
a head that had longer to train.
"""

import dataclasses

import numpy as np
import scipy.optimize
import scipy.special

from data_pipelines.images.photo_words import Split

_PENALTIES = 3.0 ** np.arange(1, -9, -1)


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
    train = features[split.train], targets[split.train]
    selection = features[split.selection], targets[split.selection]
    best = _solve(WordHead.blind(*train), _PENALTIES[0], *train)
    for penalty in _PENALTIES[1:]:
        head = _solve(best, penalty, *train)
        if head.losses(*selection).mean() >= best.losses(*selection).mean():
            break
        best = head
    return best


def _solve(start: WordHead, penalty: float, features: np.ndarray, targets: np.ndarray) -> WordHead:
    inputs = (features - start.centre) / start.spread

    def unpack(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix = vector.reshape(-1, len(start.bias)).astype(np.float32)
        return matrix[:-1], matrix[-1]

    def loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
        kernel, bias = unpack(vector)
        logits = inputs @ kernel + bias
        loss = word_losses(logits, targets).mean() + penalty / 2 * np.square(kernel).sum()
        errors = (scipy.special.expit(logits) - targets) / len(targets)
        gradient = np.vstack([inputs.T @ errors + penalty * kernel, errors.sum(axis=0)])
        return loss, gradient.ravel().astype(np.float64)

    first = np.vstack([start.kernel, start.bias]).ravel().astype(np.float64)
    solution = scipy.optimize.minimize(
        loss_and_gradient, first, jac=True, method="L-BFGS-B", tol=1e-6
    )
    kernel, bias = unpack(solution.x)
    return dataclasses.replace(start, kernel=kernel, bias=bias, penalty=float(penalty))
