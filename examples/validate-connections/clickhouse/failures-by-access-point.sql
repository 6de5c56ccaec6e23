-- The access points at which most attempts fail.
SELECT
    ap,
    count() AS attempts,
    countIf(verdict = 'failed') AS failed,
    round(100 * failed / attempts, 2) AS failed_percent
FROM connection_verdicts FINAL
WHERE ap IS NOT NULL
GROUP BY ap
ORDER BY failed DESC, ap
LIMIT 20
