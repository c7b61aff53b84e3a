"""Everything that decides a run's result, resolved against its data set."""

import dataclasses
import math
from typing import Any

from cadan_tf.runs.recipes import Recipe
from data_pipelines.batching.lengths import lengths_for
from data_pipelines.batching.packing import Lengths
from data_pipelines.dataset.stored import DataSet

PAIRS_TO_SEE, FEWEST_EPOCHS, MOST_EPOCHS = 100_000, 5, 20
# A shape costs about as much to compile as 150 steps, and each spares less padding than the last.
STEPS_A_SHAPE, MOST_SHAPES = 150, 6
SLOW_TO_COMPILE = {"cadan_lexical": 375}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """A run resumes only under equal settings."""

    model: str
    recipe_name: str = "tuned"
    recipe: Recipe = dataclasses.field(default_factory=Recipe)
    max_steps: int | None = None
    seed: int = 0
    image_control: str = "real"
    precision: str = "float32"
    init_from: str | None = None
    inherits: bool = False  # Keeps the lengths and the photo input of `init_from`.
    wordnet: str | None = None
    replicas: int = 1
    data_fingerprint: str = ""

    @property
    def lengths(self) -> Lengths:
        return Lengths(self.recipe.premise_length, self.recipe.hypothesis_length)

    def resolved(
        self, data: DataSet, replicas: int, parent: "Settings | None" = None
    ) -> "Settings":
        """These settings, with what the recipe leaves to the data filled in."""
        recipe, pairs = self.recipe, data.splits["train"].pairs
        lengths = lengths_for(data.length_counts)
        if parent and self.inherits:
            lengths = Lengths(*map(max, lengths, parent.lengths))
        enough = min(max(math.ceil(PAIRS_TO_SEE / pairs), FEWEST_EPOCHS), MOST_EPOCHS)
        epochs = recipe.epochs or enough
        steps = min(epochs * pairs // recipe.batch_size, self.max_steps or math.inf)
        shapes = round(math.log2(1 + steps / SLOW_TO_COMPILE.get(self.model, STEPS_A_SHAPE)))
        recipe = dataclasses.replace(
            recipe,
            premise_length=recipe.premise_length or lengths.premise,
            hypothesis_length=recipe.hypothesis_length or lengths.hypothesis,
            epochs=epochs,
            shapes=recipe.shapes or min(max(shapes, 1), MOST_SHAPES),
        )
        return dataclasses.replace(
            self, recipe=recipe, replicas=replicas, data_fingerprint=data.fingerprint
        )

    def flat(self) -> dict[str, Any]:
        """The recipe's settings and the others in one mapping."""
        fields = dataclasses.asdict(self)
        return {**fields.pop("recipe"), **fields}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Settings":
        """Every setting must be there: `migrations` adds those that an earlier format lacks."""
        recipe = {key.name: fields["recipe"][key.name] for key in dataclasses.fields(Recipe)}
        own = {key.name: fields[key.name] for key in dataclasses.fields(cls)}
        own["recipe"] = Recipe(**recipe)
        return cls(**own)
