"""A user's pairs, in a file of any form or in memory, as a stream of `Pair` records."""

from data_pipelines.readers.in_memory import Table, as_source, place
from data_pipelines.readers.reader import read_pairs
from data_pipelines.readers.records import BadRow, Pair, ReadOptions
from data_pipelines.readers.tally import Tally

__all__ = ["BadRow", "Pair", "ReadOptions", "Table", "Tally", "as_source", "place", "read_pairs"]
