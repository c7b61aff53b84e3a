"""Names for a network's variables, under which they are stored."""

import collections
import re
from collections.abc import Iterable

import keras

_NUMBER = re.compile(r"_(\d+)")


def by_name(variables: Iterable[keras.Variable]) -> dict[str, keras.Variable]:
    """Each variable under its path, with its layers' numbers replaced by a rank.

    Keras numbers unnamed layers by how many the process has made, so one network has "dense_1"
    in a command and "dense_7" in a notebook. Only the order of the numbers is the network's own.
    """
    names, seen = {}, collections.Counter[str]()
    for variable in sorted(variables, key=lambda v: list(map(int, _NUMBER.findall(v.path)))):
        stem = _NUMBER.sub("", variable.path)
        seen[stem] += 1
        names[f"{stem}.{seen[stem]}"] = variable
    return names
