"""The last stage's weights, drawn a little back to where it began (Wortsman et al. 2022)."""

import keras

from cadan_tf.runs.bundle import Best, Bundle
from cadan_tf.runs.run import Run

EARLIER_SHARE = 0.2  # It gave the lowest dev loss, and wins back what that stage lost on prose.


class Averaged(Run):
    def __init__(self, run: Run, earlier: Bundle):
        super().__init__(run)
        self._earlier = earlier

    def load_best(self, warn: bool = True) -> tuple[keras.Model, Best]:
        model, best = super().load_best(warn)
        earlier = {weight.path: weight for weight in self._earlier.load_best()[0].weights}
        for weight in model.trainable_weights:
            weight.assign_add(EARLIER_SHARE * (earlier[weight.path] - weight))
        return model, best
