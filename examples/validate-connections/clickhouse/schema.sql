-- A row for each attempt to connect, with the fields of the validator's JSON line.
-- A verdict that is published again has the same sorting key, so merges drop the copy. Until they have, FINAL does.
-- There is no PARTITION BY: clients with wrong clocks could spread one insert over more partitions than a server allows.
CREATE TABLE IF NOT EXISTS connection_verdicts
(
    id FixedString(32),
    client String,
    ap Nullable(String),
    start String,           -- RFC 3339 in UTC, to the millisecond
    verdict String,         -- success, failed, out_of_order or incomplete
    step Nullable(String),  -- NULL for a success
    duration_ms UInt64,
    failures UInt32,
    partial UInt8,
    time DateTime('UTC') MATERIALIZED toDateTime(substring(start, 1, 19), 'UTC')
)
ENGINE = ReplacingMergeTree
ORDER BY (time, id)
