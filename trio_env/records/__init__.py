"""Games on disk, and the way back from them to what each seat saw and did."""

from trio_env.records.arrays import RecordArrays, read_arrays
from trio_env.records.files import iter_records, read_records
from trio_env.records.record import GameRecord, Result, SeatEpisode
from trio_env.records.selfplay import self_play
from trio_env.records.writing import write_records

__all__ = [
    "GameRecord",
    "RecordArrays",
    "Result",
    "SeatEpisode",
    "iter_records",
    "read_arrays",
    "read_records",
    "self_play",
    "write_records",
]
