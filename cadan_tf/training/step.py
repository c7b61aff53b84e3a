"""One step of training, compiled by XLA under every strategy."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from cadan_tf.runs.architectures import learning_part
from cadan_tf.runs.recipes import Recipe
from data_pipelines.base.tensorflow_internals import is_tracing_for_xla
from data_pipelines.batching.packing import Tensors, inputs_of

FLOAT16_LOSS_SCALE = 256.0  # Lifts small gradients into float16's range.


class Outcome(NamedTuple):
    """Of one global batch. `loss` and `correct` are sums over its pairs."""

    loss: float
    correct: float
    pairs: float
    gradient_norm: float
    xla: float  # 1 if the gradient was traced for XLA, which either compiles it or fails.


class Step:
    """Computes gradients and applies them. Make it in the strategy's scope.

    `Model.fit` would turn XLA off under MirroredStrategy, and fails with several workers.
    """

    def __init__(self, model: keras.Model, recipe: Recipe, label_counts: Sequence[int]):
        self.model = model
        self.optimizer = _optimizer(recipe, model)
        self.compile_seconds = 0.0
        self._network, self._recipe = learning_part(model), recipe
        self._strategy = tf.distribute.get_strategy()
        self._distributed = tf.distribute.has_strategy()
        self._label_weights = _label_weights(recipe, label_counts)
        self._loss_scale = FLOAT16_LOSS_SCALE if model.compute_dtype == "float16" else 1.0
        self._shapes: set[tuple[int, ...]] = set()
        self._function: Any = None

    def __call__(self, batch: Tensors, spec: Any, learning_rate: float) -> Outcome:
        """Trains on a batch. `spec` is its data set's, so that all shapes share one trace."""
        started = time.perf_counter()
        if self._function is None:
            self._function = self.function(spec).get_concrete_function()
        outcome = Outcome(
            *self._function(batch, tf.constant(learning_rate, tf.float32)).numpy().tolist()
        )
        local = self._strategy.experimental_local_results(batch)
        shapes = {(*part["premise"].shape, *part["hypothesis"].shape) for part in local}
        if not shapes <= self._shapes:
            self._shapes |= shapes
            self.compile_seconds += time.perf_counter() - started
        return outcome

    def function(self, spec: Any) -> Any:
        """The `tf.function` from a batch and a learning rate to their `Outcome`, as a vector."""
        gradients = tf.function(self._gradients, jit_compile=True, autograph=False)
        # Compiled apart, since it is the same for every shape of batch.
        apply = tf.function(self._apply, jit_compile=True, autograph=False)

        def replica(batch: Tensors) -> tf.Tensor:
            # XLA cannot compile the exchange between devices, or the update that follows it.
            context = tf.distribute.get_replica_context()
            return self._apply(*context.all_reduce("SUM", gradients(batch)))

        def step(batch: Tensors, learning_rate: tf.Tensor) -> tf.Tensor:
            self.optimizer.learning_rate = learning_rate
            if not self._distributed:
                return apply(*gradients(batch))
            outcomes = self._strategy.run(replica, [batch])
            return self._strategy.experimental_local_results(outcomes)[0]

        return tf.function(step, [spec, tf.TensorSpec([], tf.float32)], autograph=False)

    def _gradients(self, batch: Tensors) -> tuple[list[tf.Tensor], tf.Tensor]:
        weights = [variable.value for variable in self.model.trainable_variables]
        with tf.GradientTape() as tape:
            logits = self._network(inputs_of(self.model, batch), training=True)["logits"]
            losses = self._losses(tf.cast(logits, tf.float32), batch)
            label_weights = tf.gather(self._label_weights, batch["label"])
            loss = tf.reduce_sum(losses * label_weights * batch["weight"])
            # Over the nominal size: a pair counts the same in a short batch, and on any replica.
            scaled = loss * (self._loss_scale / self._recipe.batch_size)
        gradients = tape.gradient(scaled, weights, unconnected_gradients="zero")

        right = tf.equal(tf.argmax(logits, -1, tf.int32), batch["label"])
        correct = tf.reduce_sum(tf.cast(right, tf.float32) * batch["weight"])
        in_xla = is_tracing_for_xla()
        sums = tf.stack([loss, correct, tf.reduce_sum(batch["weight"]), float(in_xla)])
        return [tf.convert_to_tensor(gradient) for gradient in gradients], sums

    def _losses(self, logits: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Cross-entropy with the label, mixed with Hinton et al.'s (2015) distillation loss."""
        gold = tf.one_hot(batch["label"], len(self._label_weights))
        teacher, heat = batch["teacher"], self._recipe.teacher_temperature
        share = self._recipe.teacher_weight * tf.reduce_sum(teacher, -1)  # 0 for a pair without.
        softened = tf.nn.softmax(tf.math.log(teacher + 1e-20) / heat)
        cross_entropy = tf.nn.softmax_cross_entropy_with_logits
        taught = heat**2 * cross_entropy(softened, logits / heat)
        return share * taught + (1 - share) * cross_entropy(gold, logits)

    def _apply(self, gradients: list[tf.Tensor], sums: tf.Tensor) -> tf.Tensor:
        norm = tf.linalg.global_norm(gradients) / self._loss_scale
        factor = tf.minimum(1.0, self._recipe.clip_norm / norm) / self._loss_scale
        gradients = [gradient * factor for gradient in gradients]
        if self._loss_scale != 1:  # A batch that overflows float16 gives no gradient.
            gradients = [tf.where(tf.math.is_finite(norm), g, 0.0) for g in gradients]
        self.optimizer.apply(gradients)
        loss, correct, pairs, in_xla = tf.unstack(sums)
        return tf.stack([loss, correct, pairs, norm, in_xla / self._strategy.num_replicas_in_sync])


def _optimizer(recipe: Recipe, model: keras.Model) -> keras.Optimizer:
    common = {"learning_rate": recipe.learning_rate, "weight_decay": recipe.weight_decay or None}
    if recipe.optimizer == "sgd":
        optimizer = keras.optimizers.SGD(momentum=recipe.momentum, **common)
    else:
        optimizer = keras.optimizers.Adam(beta_1=recipe.momentum, beta_2=0.99, **common)
    optimizer.exclude_from_weight_decay(var_names=["bias", "no_image"])
    optimizer.build(model.trainable_variables)
    # The global norm has to be taken after the sum over replicas, so `Step` has summed already.
    optimizer._all_reduce_sum_gradients = list
    return optimizer


def _label_weights(recipe: Recipe, label_counts: Sequence[int]) -> np.ndarray:
    counts = np.array(label_counts, np.float32)
    return counts.mean() / counts if recipe.class_weights == "balanced" else np.ones_like(counts)
