-- The clients that most often did not connect, with where and since when.
SELECT client, ap, step, count() AS not_connected, min(time) AS since
FROM connection_verdicts FINAL
WHERE verdict != 'success'
GROUP BY client, ap, step
ORDER BY not_connected DESC, since
LIMIT 20
