"""What a model is built from."""

import dataclasses


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """Sizes and rates. The first eight come from the data set; the defaults are the paper's."""

    vocabulary_size: int
    label_count: int = 3
    word_size: int = 300
    train_words: bool = False
    feature_size: int = 512  # 0 for a data set without images.
    relation_slots: int = 1  # The size of its thesaurus.
    concepts: int = 2  # The size of its table of things to see,
    compounds: int = 1  # and how many of them have two words.

    state_size: int = 200
    context_size: int = 300
    character_filters: int = 64
    mlp_size: int = 300
    dropout: float = 0.0
    image_dropout: float = 0.0

    def scaled(self, size: int) -> int:
        """A baseline's published size, which grows and shrinks with `state_size`."""
        return max(1, size * self.state_size // ModelConfig.state_size)
