import numpy as np
import pytest

from export.predicting.grouping import like_lengths


@pytest.mark.parametrize("seed", range(5))
def test_every_pair_is_in_one_group_with_little_padding(seed):
    lengths = np.random.default_rng(seed).lognormal([3, 2.3], 0.6, (2000, 2)).astype(int)
    groups = list(like_lengths(lengths))
    assert sorted(np.concatenate(groups)) == list(range(len(lengths)))
    padded = sum(len(group) * lengths[group].max(axis=0) for group in groups)
    assert (padded < 1.3 * lengths.sum(axis=0)).all() and len(groups) < 60


@pytest.mark.parametrize("lengths", [[[9, 4], [30, 12], [0, 0]], [[40, 20]] * 500, [[9000, 50]]])
def test_few_pairs_or_equal_ones_stay_together(lengths):
    assert len(list(like_lengths(np.array(lengths)))) == 1
