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
