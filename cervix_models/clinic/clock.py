"""Times are stored in UTC. Days are those of the clinic's computer."""

from datetime import UTC, date, datetime

from dateutil.relativedelta import relativedelta


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def today() -> date:
    return day_of(now())


def day_of(time: datetime) -> date:
    return time.replace(tzinfo=UTC).astimezone().date()


def months_after(day: date, months: int) -> date:
    return day + relativedelta(months=months)
