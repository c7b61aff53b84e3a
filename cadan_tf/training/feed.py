"""Each replica's batches."""

import dataclasses
from typing import Any

import tensorflow as tf

from cadan_tf.runs.settings import Settings
from cadan_tf.training.distribution import Cluster
from data_pipelines.batching.batches import Batcher
from data_pipelines.batching.packing import Lengths
from data_pipelines.dataset.stored import DataSet


@dataclasses.dataclass
class Feed:
    """Packs for each replica: cutting a packed batch along its first axis would break its rows."""

    data: DataSet
    batcher: Batcher
    settings: Settings
    cluster: Cluster

    def __post_init__(self) -> None:
        recipe = self.settings.recipe
        self._shards: list[str] | None = None
        # Every worker looks at the same records, and so chooses the same shapes.
        self.shapes = self.batcher.choose_shapes(
            self.data.sample_shards(),
            Lengths(*(max(len(counts) - 1, 1) for counts in self.data.length_counts)),
            recipe.batch_size // self.cluster.replicas,
            1 if self.cluster.name == "tpu" else recipe.shapes,  # Its cores run one program.
            recipe.share_premises,
        )

    def epoch(self, epoch: int, steps_done: int = 0) -> Any:
        """The rest of an epoch, then empty batches. Each worker reads its own shards."""

        def batches(context: tf.distribute.InputContext) -> tf.data.Dataset:
            worker = context.input_pipeline_id
            if self._shards is None:
                self._shards = self.data.shards("train", worker, context.num_input_pipelines)
            return self.batcher.for_training(
                self._shards,
                self.shapes,
                self.settings.recipe.share_premises,
                seed=(self.settings.seed, epoch, worker),
                skip=steps_done * self.cluster.local_replicas,
            )

        return self.cluster.strategy.distribute_datasets_from_function(batches)
