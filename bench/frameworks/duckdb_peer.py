"""Counts sessions with DuckDB's window query. Usage: duckdb_peer.py THREADS FILE GAP

FILE is from seriate-bench --dump. Only the count is timed, at its best of three, with the table already in memory.
A second query cuts by the same test and lists the sessions' events, for the digest that seriate's must equal.
"""

import sys
import time

import duckdb
import numpy as np

EVENT = np.dtype([("key", "<u8"), ("time", "<i8"), ("id", "<u8"), ("rest", "V8")])
STARTS_SESSION = "coalesce(time - lag(time) OVER (PARTITION BY key ORDER BY {order}) > $gap, true)"
COUNT = f"SELECT count_if(starts) FROM (SELECT {STARTS_SESSION.format(order='time')} AS starts FROM events)"
LIST = f"SELECT id, {STARTS_SESSION.format(order='time, id')} AS starts FROM events ORDER BY key, time, id"


def digest(ids, starts):
    """That of bench/suite/harness/digest.hpp: a session's ids are the digits of a number in base 31, modulo 2^64."""
    firsts = np.flatnonzero(starts)
    ends = np.append(firsts[1:], len(ids))
    digits_after = np.repeat(ends, ends - firsts) - np.arange(len(ids)) - 1
    hashes = np.add.reduceat(ids * np.uint64(31) ** digits_after.astype(np.uint64), firsts)
    hashes = (hashes ^ (hashes >> 30)) * 0xBF58476D1CE4E5B9
    hashes = (hashes ^ (hashes >> 27)) * 0x94D049BB133111EB
    return (hashes ^ (hashes >> 31)).sum()


def main(threads, path, gap):
    dumped = np.fromfile(path, EVENT)
    database = duckdb.connect(config={"threads": threads})
    database.register("dumped", {name: dumped[name].copy() for name in ("key", "time", "id")})
    database.execute("CREATE TABLE events AS FROM dumped")

    nanoseconds = []
    for _ in range(3):
        start = time.perf_counter_ns()
        (sessions,) = database.execute(COUNT, {"gap": int(gap)}).fetchone()
        nanoseconds.append(time.perf_counter_ns() - start)

    listed = database.execute(LIST, {"gap": int(gap)}).fetchnumpy()
    if listed["starts"].sum() != sessions:
        sys.exit("DuckDB's two queries disagree about the number of sessions.")
    print(f"{min(nanoseconds) / len(dumped):.1f} {digest(listed['id'], listed['starts']):016x} {sessions}")


if __name__ == "__main__":
    main(*sys.argv[1:])
