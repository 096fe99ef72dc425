"""Dates that are typed into a formula. A column of dates is in days since 1970, and so are they."""

import re
from datetime import UTC, datetime

from .syntax import syntax_error

_YEAR = r"(?:1[6-9]|2[0-2])\d\d"
_DATE = re.compile(
    rf"""`[^`]*` | \[[^\]]*\]    # Names and levels stay as they are.
    | (?<![\w.]) (?P<quote>['"]?) (?:
        (?P<year>{_YEAR}) (?P<mark>[-/]) (?P<month>\d\d?) (?P=mark) (?P<day>\d\d?)
        (?: [T\ ] (?P<hour>\d\d?) : (?P<minute>\d\d) (?: : (?P<second>\d\d) )? )?
        | (?P<unordered> \d\d? (?P<other_mark>[-/.]) \d\d? (?P=other_mark) {_YEAR} )
    ) (?P=quote) (?![\w.])""",
    re.VERBOSE,
)
_FIELDS = ("year", "month", "day", "hour", "minute", "second")
_SECONDS_IN_DAY = 86_400


def with_dates_as_days(text: str) -> str:
    """Each date becomes a number, padded to its own length so that errors still point to their place.

    Saved curves hold text that has been through this, and `parse` itself knows no dates.
    """

    def days(found: re.Match[str]) -> str:
        if found["unordered"]:
            raise syntax_error(text, found.start(), "Write a date year first, as in 2024-03-01")
        if not found["year"]:
            return found[0]
        year, month, day, hour, minute, second = (int(found[each] or 0) for each in _FIELDS)
        try:
            moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
        except ValueError:
            raise syntax_error(text, found.start(), f"There is no date {found[0]}") from None
        return f"({moment.timestamp() / _SECONDS_IN_DAY:.15g})".ljust(len(found[0]))

    return _DATE.sub(days, text)
