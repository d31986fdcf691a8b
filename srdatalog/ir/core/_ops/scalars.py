"""The scalars that files hold as a name and some plain arguments, such as `date('2030-01-31')`."""

import pathlib
import zoneinfo
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from types import EllipsisType
from typing import TypeVar
from uuid import UUID

_MomentT = TypeVar("_MomentT", datetime, time)
_PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, pathlib.PosixPath, pathlib.WindowsPath)


def as_call(value: object) -> tuple[str, list[str | int]] | None:
    """Return the name and arguments of such a scalar. Other values give `None`."""
    cls = type(value)
    if isinstance(value, datetime | time) and cls in (datetime, time):
        zone = value.tzinfo.key if isinstance(value.tzinfo, zoneinfo.ZoneInfo) else ""
        if not (zone or isinstance(value.tzinfo, timezone | None)):
            return None
        more: list[str | int] = [zone, 1] if value.fold else [zone] if zone else []
        return cls.__name__, [value.isoformat(), *more]
    if isinstance(value, timedelta) and cls is timedelta:
        return "timedelta", [value.days, value.seconds, value.microseconds]
    if cls in (date, UUID, *_PATHS):
        return cls.__name__, [str(value)]
    return ("Ellipsis", []) if cls is EllipsisType else None


def _moment(cls: type[_MomentT]) -> Callable[..., _MomentT]:
    def read(text: str, zone: str = "", fold: int = 0) -> _MomentT:
        value = cls.fromisoformat(text).replace(fold=fold)
        return value.replace(tzinfo=zoneinfo.ZoneInfo(zone)) if zone else value

    return read


READERS: dict[str, Callable[..., object]] = {
    "date": date.fromisoformat,
    "time": _moment(time),
    "datetime": _moment(datetime),
    "timedelta": timedelta,
    "UUID": UUID,
    "Ellipsis": lambda: ...,
    **{cls.__name__: cls for cls in _PATHS},
}
