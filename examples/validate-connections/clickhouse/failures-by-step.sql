-- Where attempts stop, and how.
SELECT
    step,
    countIf(verdict = 'failed') AS failed,
    countIf(verdict = 'out_of_order') AS out_of_order,
    countIf(verdict = 'incomplete') AS incomplete
FROM connection_verdicts FINAL
WHERE verdict != 'success'
GROUP BY step
ORDER BY failed DESC, step
