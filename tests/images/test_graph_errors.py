import pytest
import tensorflow as tf

from data_pipelines.base.graph_errors import plain_message, require


def short(text):
    length = tf.strings.length(text)
    require(length < 3, 'A "text" [isn\'t] ', length, " bytes long, but under ", 3, ".")
    return length


@pytest.mark.parametrize("run", [short, tf.function(short, autograph=False)])
def test_a_guards_sentence_comes_back_as_written(run):
    assert run(tf.constant("ab")) == 2
    with pytest.raises(tf.errors.InvalidArgumentError) as error:
        run(tf.constant("abcd"))
    assert plain_message(error.value) == 'A "text" [isn\'t] 4 bytes long, but under 3.'


@pytest.mark.parametrize("run", [tf.gather, tf.function(tf.gather, autograph=False)])
def test_a_kernels_sentence_loses_its_wrapping(run):
    with tf.device("CPU"), pytest.raises(tf.errors.InvalidArgumentError) as error:
        run(tf.constant([1.0]), tf.constant([5]))
    assert plain_message(error.value) == "indices[0] = 5 is not in [0, 1)"
