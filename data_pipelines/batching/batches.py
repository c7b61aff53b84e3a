"""The tf.data pipeline from shards to packed batches."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from data_pipelines.batching import planning
from data_pipelines.batching.packing import Lengths, Shape, Tensors, pack, pad
from data_pipelines.dataset import records
from data_pipelines.text.vocabulary import Vocabulary

WINDOW = 8192  # Records that are shuffled and dealt together. `prepare` has mixed them already.
ANSWER_BATCH = 256

# tf.data would spend seconds rewriting these functions and all that they call, for nothing.
_as_written = tf.autograph.experimental.do_not_convert


@dataclasses.dataclass(frozen=True)
class Batcher:
    """Turns shards into batches of a model's inputs, with each pair's `label` beside them.

    `image_control` is "real", "shuffled" (each record that has a photo gets another's) or "none".
    """

    vocabulary: Vocabulary
    lengths: Lengths
    feature_size: int
    label_count: int
    image_control: str = "real"

    def choose_shapes(
        self, shards: Sequence[str], longest: Lengths, size: int, count: int, share_premises: bool
    ) -> list[Shape]:
        """Up to `count` shapes for batches of `size`. No sentence is longer than `longest`."""
        columns = next(self.windows(shards).take(1).as_numpy_iterator())
        window = self._tokens(columns["premise"], columns["hypothesis"], columns["record"])
        longest = Lengths(*map(min, longest, self.lengths))
        return planning.choose_shapes(window, longest, size, count, share_premises)

    def for_training(
        self,
        shards: Sequence[str],
        shapes: Sequence[Shape],
        share_premises: bool,
        seed: Sequence[int],
        skip: int = 0,
    ) -> tf.data.Dataset:
        """One shuffled pass in `shapes`, less its first `skip` batches, then endless empty ones.

        Padding rows have `weight` 0. The empty batches let a worker that has finished its shards
        keep step with the others. The stream depends on nothing but the arguments.
        """

        def deal(index: int, *text: np.ndarray) -> tuple[np.ndarray, ...]:
            rng = np.random.default_rng([*seed, index])
            batches = planning.plan(self._tokens(*text), shapes, share_premises, rng)
            pairs = np.full((len(batches), shapes[0].pairs), -1, np.int32)
            for row, (_, members) in zip(pairs, batches, strict=True):
                row[: len(members)] = members
            return pairs, np.array([shape for shape, _ in batches], np.int32)

        @_as_written
        def batches(index: tf.Tensor, columns: Tensors) -> tf.data.Dataset:
            text = [columns["premise"], columns["hypothesis"], columns["record"]]
            plan = tf.numpy_function(deal, [index, *text], [tf.int32, tf.int32], stateful=False)
            pairs = tf.ensure_shape(plan[0], [None, None])
            sizes = tf.ensure_shape(plan[1], [None, len(Shape._fields)])
            planned = tf.data.Dataset.from_tensor_slices((pairs, sizes))
            return planned.map(lambda pairs, size: (self._select(columns, pairs[pairs >= 0]), size))

        @_as_written
        def finish(selected: Tensors, size: tf.Tensor) -> Tensors:
            shape = Shape(*tf.unstack(size)) if len(shapes) > 1 else shapes[0]
            batch = self._pack(selected)
            weight = tf.ones_like(batch["label"], tf.float32)
            return pad({**batch, "weight": weight}, shape)

        shards = np.random.default_rng(seed).permutation(np.array(shards, object)).tolist()
        selections = self.windows(shards).enumerate().flat_map(batches).skip(skip)
        nothing = tf.nest.map_structure(
            lambda spec: tf.zeros([size or 0 for size in spec.shape], spec.dtype),
            selections.element_spec[0],
        )
        empty = tf.data.Dataset.from_tensors((nothing, tf.constant(shapes[0]))).repeat()
        return _quiet(selections.concatenate(empty).map(finish).prefetch(4))

    def for_answering(self, shards: Sequence[str]) -> tf.data.Dataset:
        """One pass in unpadded batches of similar lengths, with each pair's `row` and text."""

        @_as_written
        def batches(columns: Tensors) -> tf.data.Dataset:
            length = tf.gather(tf.strings.length(columns["premise"]), columns["record"])
            order = tf.data.Dataset.from_tensor_slices(tf.argsort(length, stable=True))
            return order.batch(ANSWER_BATCH).map(functools.partial(batch, columns))

        def batch(columns: Tensors, pairs: tf.Tensor) -> Tensors:
            selected = self._select(columns, pairs)
            return {
                **self._pack(selected),
                "row": tf.gather(columns["row"], pairs),
                "premise_text": tf.gather(selected["premise"], selected["premise_row"]),
                "hypothesis_text": selected["hypothesis"],
            }

        return _quiet(self.windows(shards).flat_map(batches).prefetch(2))

    def windows(self, shards: Sequence[str]) -> tf.data.Dataset:
        """The records' columns, some thousands of records at a time."""

        @_as_written
        def columns(serialized: tf.Tensor) -> Tensors:
            return self._control(records.parse(serialized, self.feature_size, self.label_count))

        files = tf.data.TFRecordDataset(tf.constant(shards, tf.string, [len(shards)]))
        return _quiet(files.batch(WINDOW).map(columns))

    def _control(self, columns: Tensors) -> Tensors:
        features, has_image = columns["image_features"], columns["has_image"]
        if self.image_control == "none":
            has_image = tf.zeros_like(has_image)
        elif self.image_control == "shuffled":
            # Neighbours can share a premise, so each takes the photo from half a window away.
            rows = tf.where(has_image)
            others = tf.roll(rows, tf.shape(rows)[0] // 2, axis=0)
            features = tf.tensor_scatter_nd_update(features, rows, tf.gather_nd(features, others))
        return {**columns, "image_features": features, "has_image": has_image}

    def _tokens(self, *text: np.ndarray) -> planning.Window:
        premises, hypotheses, record = text
        return planning.Window.of(premises, hypotheses, record, self.lengths)

    def _select(self, columns: Tensors, pairs: tf.Tensor) -> Tensors:
        chosen, premise_row = tf.unique(tf.gather(columns["record"], pairs))
        return {
            **{
                k: tf.gather(columns[k], chosen) for k in ("premise", "image_features", "has_image")
            },
            **{k: tf.gather(columns[k], pairs) for k in ("hypothesis", "label", "teacher")},
            "premise_row": premise_row,
        }

    def _pack(self, selected: Tensors) -> Tensors:
        inputs = pack(
            self.vocabulary,
            self.lengths,
            selected["premise"],
            selected["image_features"],
            selected["has_image"],
            selected["hypothesis"],
            selected["premise_row"],
        )
        return {**inputs, "label": selected["label"], "teacher": selected["teacher"]}


def _quiet(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Keeps tf.data to one thread and no tuning: the training step needs the cores more."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.threading.private_threadpool_size = 1
    options.threading.max_intra_op_parallelism = 1
    options.experimental_optimization.inject_prefetch = False
    options.experimental_optimization.map_parallelization = False
    return dataset.with_options(options)
