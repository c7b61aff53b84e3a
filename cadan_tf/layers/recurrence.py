"""Loops over time whose gradients are written out by hand.

Autodiff of a loop stores every intermediate value and updates the kernel's gradient at each step.
Here the backward loop carries only the state's gradient, and the kernel's is one large product
afterwards, which more than halves the cost. It also lets XLA compile `keras.ops.scan`, which it
cannot differentiate on TensorFlow. Tensors are time-major: [time, batch, ...].
"""

from collections.abc import Callable

from keras import ops

from cadan_tf.layers.tensor import Tensor, flipped

# A gate's input at a padded position. It saturates a sigmoid exactly, and fits in float16.
SATURATED = 1e4


def gru_cell(state: Tensor, x: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    """The next state, then what its gradient needs. `x` is the input's share of the three gates."""
    x_update, x_reset, x_candidate = ops.split(x, 3, axis=-1)
    hidden = ops.add(ops.matmul(state, kernel), bias)
    h_update, h_reset, h_candidate = ops.split(hidden, 3, axis=-1)
    update, reset = ops.sigmoid(x_update + h_update), ops.sigmoid(x_reset + h_reset)
    candidate = ops.tanh(x_candidate + reset * h_candidate)
    return candidate + update * (state - candidate), update, reset, candidate, h_candidate


def gru_states(
    inputs: Tensor, kernel: Tensor, bias: Tensor, reverse: bool, training: bool
) -> Tensor:
    """The state that `gru_cell` has after each input.

    A stack of kernels runs as many GRUs side by side, on inputs `[time, stack, batch, gates]`.
    """
    units = kernel.shape[-2]
    zeros = ops.zeros((*ops.shape(inputs)[1:-1], units), inputs.dtype)
    if not training:
        return _loop(lambda state, x: gru_cell(state, x, kernel, bias)[0], zeros, inputs, reverse)

    @ops.custom_gradient
    def recur(inputs: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        states, *gates = _loop(
            lambda carry, x: gru_cell(carry[0], x, kernel, bias), (zeros,) * 5, inputs, reverse
        )

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            transposed, before = flipped(kernel), earlier(states, reverse)

            def step_back(carry: Tensor, time: Tensor) -> Tensor:
                update, reset, candidate, h_candidate = (gate[time] for gate in gates)
                d_state = carry[0] + upstream[time]
                d_candidate = d_state * (1 - update) * (1 - candidate * candidate)
                d_update = d_state * (before[time] - candidate) * update * (1 - update)
                d_reset = d_candidate * h_candidate * reset * (1 - reset)
                d_hidden = ops.concatenate([d_update, d_reset, d_candidate * reset], axis=-1)
                return d_state * update + ops.matmul(d_hidden, transposed), d_hidden, d_candidate

            start = (zeros, ops.zeros_like(inputs[0]), zeros)
            _, d_hidden, d_candidate = _loop(step_back, start, _times(inputs), not reverse)
            d_inputs = ops.concatenate([d_hidden[..., : 2 * units], d_candidate], axis=-1)
            d_bias = ops.reshape(ops.sum(d_hidden, axis=(0, -2)), bias.shape)
            return d_inputs, _outer_sum(before, d_hidden), d_bias

        return states, gradient

    return recur(inputs, kernel, bias)


def lstm_states(inputs: Tensor, kernel: Tensor, reverse: bool, training: bool) -> Tensor:
    """The outputs of an LSTM, given its inputs' share of the four gates in Keras's order."""
    zeros = ops.zeros((ops.shape(inputs)[1], kernel.shape[0]), inputs.dtype)

    def cell(carry: Tensor, x: Tensor, kernel: Tensor) -> tuple[Tensor, ...]:
        admit, keep, candidate, emit = ops.split(x + ops.matmul(carry[0], kernel), 4, axis=-1)
        admit, keep, emit = ops.sigmoid(admit), ops.sigmoid(keep), ops.sigmoid(emit)
        candidate = ops.tanh(candidate)
        memory = keep * carry[1] + admit * candidate
        return emit * ops.tanh(memory), memory, admit, keep, candidate, emit

    if not training:
        return _loop(lambda carry, x: cell(carry, x, kernel)[:2], (zeros,) * 2, inputs, reverse)[0]

    @ops.custom_gradient
    def recur(inputs: Tensor, kernel: Tensor) -> Tensor:
        states, memories, *gates = _loop(
            lambda carry, x: cell(carry, x, kernel), (zeros,) * 6, inputs, reverse
        )

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            transposed, before = ops.transpose(kernel), earlier(memories, reverse)

            def step_back(carry: Tensor, time: Tensor) -> Tensor:
                admit, keep, candidate, emit = (gate[time] for gate in gates)
                d_state, squashed = carry[0] + upstream[time], ops.tanh(memories[time])
                d_memory = carry[1] + d_state * emit * (1 - squashed * squashed)
                d_gates = [
                    d_memory * candidate * admit * (1 - admit),
                    d_memory * before[time] * keep * (1 - keep),
                    d_memory * admit * (1 - candidate * candidate),
                    d_state * squashed * emit * (1 - emit),
                ]
                d_inputs = ops.concatenate(d_gates, axis=-1)
                return ops.matmul(d_inputs, transposed), d_memory * keep, d_inputs

            start = (zeros, zeros, ops.zeros_like(inputs[0]))
            *_, d_inputs = _loop(step_back, start, _times(inputs), not reverse)
            return d_inputs, _outer_sum(earlier(states, reverse), d_inputs)

        return states, gradient

    return recur(inputs, kernel)


def _loop(step: Callable[..., Tensor], start: Tensor, inputs: Tensor, reverse: bool) -> Tensor:
    """Every value that `carry = step(carry, input)` takes, stacked in the inputs' order."""
    return ops.scan(lambda carry, x: (step(carry, x),) * 2, start, inputs, reverse=reverse)[1]


def _times(inputs: Tensor) -> Tensor:
    """A backward loop indexes what was saved: `ops.scan` takes one input of unknown length."""
    return ops.arange(ops.shape(inputs)[0])


def earlier(states: Tensor, reverse: bool) -> Tensor:
    """The state that each step started from."""
    start = ops.zeros_like(states[:1])
    return ops.concatenate([states[1:], start] if reverse else [start, states[:-1]], axis=0)


def _outer_sum(left: Tensor, right: Tensor) -> Tensor:
    """The sum of outer products over time and batch, as one matrix product for each kernel."""
    if len(left.shape) == 4:
        return ops.stack([_outer_sum(left[:, n], right[:, n]) for n in range(left.shape[1])])
    left, right = (ops.reshape(x, (-1, x.shape[-1])) for x in (left, right))
    return ops.matmul(ops.transpose(left), right)
