-- Steps that several questions use. Times are milliseconds since 1970.

-- An amount's share of a whole, rounded to a whole number.
CREATE MACRO share(amount, portion, whole) AS
sign(amount) * ((abs(amount)::HUGEINT * portion + whole // 2) // whole);

-- The part of an amount that falls between `first` and `last`, if it is spread evenly from `since`
-- to `until`. It is the difference of two shares, so parts sum to the whole wherever the cuts fall.
CREATE MACRO part(amount, since, until, first, last) AS
CASE WHEN first <= since AND until <= last THEN amount ELSE
    share(amount, least(last, until) - since, until - since)
    - share(amount, greatest(first, since) - since, until - since)
END;

-- A row for each pool with usage in the window: where that usage ends, and whether the pool's own
-- events in the window tell what it was like from the first.
CREATE TABLE pool_reaches AS
SELECT
    host, lower(pool) AS pool,
    max(counted_until) AS until,
    min(start) FILTER (kind = 'pool' AND compute.vm_size IS NOT NULL)
        <= greatest(min(counted_from), $start) AS told
FROM usage
WHERE pool IS NOT NULL AND $window
GROUP BY ALL;

-- A row for each time that a pool's events tell of a change in what it is like. An id can be created
-- again with another size, and the opening of a lifetime may be missing.
CREATE TABLE pool_states AS
WITH described AS (
    SELECT
        host, account, entity, pool AS spelled, lifetime, series = 'nodes' AS sampled,
        any_value(compute) AS compute,
        any_value(labels) AS labels,
        if(
            sampled,
            [{start: min(start), "end": min("end")}],
            list({start: start, "end": "end"}) FILTER (NOT sampled)
        ) AS intervals
    FROM usage
    WHERE kind = 'pool' AND $reach AND (NOT sampled OR $window)
    GROUP BY
        host, account, entity, pool, lifetime, sampled,
        hash(labels), if(series = 'nodes', hash(compute.vm_size), hash(compute))
),
told AS (
    SELECT *, hash(entity, spelled, compute, labels) AS state
    FROM described
    WHERE compute.vm_size IS NOT NULL OR compute.slots_per_node > 0
        OR compute.spot_nodes IS NOT NULL OR cardinality(labels) > 0
),
moments AS (
    SELECT host, account, pool, time, arg_min(state, "end") AS state
    FROM (
        SELECT *, epoch_ms(unnest([start, lifetime])) AS time
        FROM (
            SELECT
                host, account, lower(spelled) AS pool, lifetime, state,
                unnest(intervals, recursive := true)
            FROM told
        )
    )
    GROUP BY ALL
),
changes AS (
    FROM moments
    QUALIFY state IS DISTINCT FROM lag(state) OVER (PARTITION BY account, pool ORDER BY time)
)
SELECT host, account, pool, time, state, spelled, entity, compute, labels
FROM changes
JOIN (SELECT state, any_value(COLUMNS('spelled|entity|compute|labels')) FROM told GROUP BY state)
    USING (state);
