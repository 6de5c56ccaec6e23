-- The success rate over time. An incomplete attempt is no proof of failure, so it is counted apart.
SELECT
    toStartOfMinute(time) AS minute,
    count() AS attempts,
    countIf(verdict = 'success') AS successes,
    countIf(verdict IN ('failed', 'out_of_order')) AS failed,
    countIf(verdict = 'incomplete') AS incomplete,
    round(100 * successes / attempts, 2) AS success_percent
FROM connection_verdicts FINAL
GROUP BY minute
ORDER BY minute
