"""Reading years of records a few at a time, so that memory stays flat and nobody waits for the database."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import InstrumentedAttribute, selectinload

from cervix_models.clinic.store import Store
from cervix_models.clinic.tables import Patient

SIZE = 100
WHOLE_RECORD = (selectinload(Patient.exams), selectinload(Patient.follow_ups), selectinload(Patient.absorbed))


def in_batches(store: Store, query: Select[Any], number: InstrumentedAttribute[int]) -> Iterator[Sequence[Any]]:
    """The rows that exist at this call, each once and in order. No transaction is open while a batch is used."""
    with store.reading() as session:
        return _up_to(session.scalar(select(func.max(number))) or 0, store, query, number)


def _up_to(last: int, store: Store, query: Select[Any], number: InstrumentedAttribute[int]) -> Iterator[Sequence[Any]]:
    done = 0
    while done < last:
        with store.reading() as session:
            rows = session.scalars(query.where(number > done, number <= last).order_by(number).limit(SIZE)).all()
        if not rows:
            return
        done = getattr(rows[-1], number.key)
        yield rows
