"""Games on disk, and the way back from them to what each seat saw and did."""

from trio_env.records.files import iter_records, read_records, write_records
from trio_env.records.record import GameRecord, Result, SeatEpisode

__all__ = ["GameRecord", "Result", "SeatEpisode", "iter_records", "read_records", "write_records"]
