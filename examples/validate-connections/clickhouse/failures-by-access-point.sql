-- The access points, by the share of attempts that did not connect. An access point where nobody gets an address logs no
-- failure, so incomplete attempts count too. `at_least_percent` allows for small counts: it is the low end of Wilson's
-- interval, two standard deviations from the share.
SELECT
    ap,
    sum(made) AS attempts,
    sum(stopped) AS not_connected,
    round(100 * not_connected / attempts, 2) AS percent,
    round(100 * (not_connected + 2 - 2 * sqrt(not_connected * (1 - not_connected / attempts) + 1)) / (attempts + 4), 2) AS at_least_percent,
    argMax(stop, stopped) AS mostly_at,
    max(connected) AS last_connected
FROM (SELECT ap, ifNull(step, '') AS stop, count() AS made, countIf(verdict != 'success') AS stopped,
             max(verdict = 'success' ? start : '') AS connected
      FROM connection_verdicts FINAL WHERE ap IS NOT NULL GROUP BY ap, stop)
GROUP BY ap
ORDER BY at_least_percent DESC, ap
LIMIT 20
