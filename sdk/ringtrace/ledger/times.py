"""Dates and times, in the spellings that exports use, as UTC."""

from contextlib import suppress
from datetime import datetime

import polars as pl

from ringtrace.ledger.mapping import DateOrder, LedgerMapping
from ringtrace.ledger.sheet import AmbiguousError, Sheet, raw
from ringtrace.tables.reader import trimmed

_EARLIEST, _LATEST = datetime(1900, 1, 1), datetime(2200, 12, 31)
_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
# Abbreviations that stand for several zones, such as IST, BST and CST, are left out.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_RESPELLINGS = {
    r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +": "",
    r"([0-9])(?:ST|ND|RD|TH)\b": "$1",
    r"^([0-9]{4})([0-9]{2})([0-9]{2})[T ]?([0-9]{2})([0-9]{2})([0-9]{2})($|[^0-9])": "$1-$2-$3 $4:$5:$6$7",
    r"^([0-9]{4})([0-9]{2})([0-9]{2})($|[T ])": "$1-$2-$3$4",
    r"^([0-9]{1,2})([A-Z]{3})([0-9]{2})": "$1 $2 $3",
    r"( |T)([0-9]{2})([0-9]{2})([0-9]{2})$": "$1$2:$3:$4",
}
_MOMENT = (
    r"^(?P<first>[0-9]{1,4}|[A-Z]{3,9})(?P<mark>[-/., ]) ?(?P<second>[0-9]{1,2}|[A-Z]{3,9})[-/., ]+"
    r"(?P<third>[0-9]{1,4})(?:(?:T|,? +|[-:_])(?P<hour>[01]?[0-9]|2[0-4])[:.](?P<minute>[0-5][0-9])"
    r"(?:[:.](?P<seconds>[0-5][0-9]|60)(?:[.,](?P<fraction>[0-9]+))?)? ?(?P<half>[AP]M)?)? ?(?P<zone>[A-Z]{1,4})? ?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?[0-9])(?::?(?P<minutes>[0-5][0-9]))?)?(?:\[[A-Z_/]+\])?$"
)
_ORDERS: dict[DateOrder, tuple[str, str, str]] = {
    "day-first": ("third", "second", "first"),
    "month-first": ("third", "first", "second"),
    "year-first": ("first", "second", "third"),
}
_QUICK_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")
_QUICK_TIMES = ("T%H:%M:%S", " %H:%M:%S", "T%H:%M:%SZ", "", " %H:%M", "T%H:%M:%S%.f", " %H:%M:%S%.f")
_QUICK_FORMATS = [date + time for date in _QUICK_DATES for time in _QUICK_TIMES]
_QUICK_FORMATS += ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z"]


def _integer(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _date(order: DateOrder) -> pl.Expr:
    year, month, day = _ORDERS[order]
    digits = pl.col(year).str.len_bytes()
    full_year = pl.when(digits == 4).then(_integer(year)).when(digits == 2).then(_integer(year) + 2000)
    month_number = pl.coalesce(_integer(month), pl.col(month).replace_strict(_MONTH_NUMBERS, default=None))
    return pl.format("{}-{}-{}", full_year, month_number, _integer(day)).str.to_date("%Y-%m-%d", strict=False)


def _date_order(parts: pl.DataFrame) -> DateOrder:
    """The one order in which all the dates make sense."""
    dates = parts.select("text", **{order: _date(order) for order in _ORDERS})
    dates = dates.filter(pl.any_horizontal(pl.col("day-first", "month-first").is_not_null()))
    fitting = [order for order in _ORDERS if not dates[order].has_nulls()]
    if dates.is_empty():
        # Dates such as 45/03/15 exist only with the year first, but more likely they are broken.
        return "day-first"
    advice = "set `date_order=day-first` or `date_order=month-first`"
    if not set(fitting) - {"year-first"}:
        rarer = min(("day-first", "month-first"), key=lambda order: dates[order].null_count())
        odd = dates.filter(pl.col(rarer).is_null())["text"]
        raise AmbiguousError(str(odd.min()), f"has its day and month the other way round from other rows; {advice}")
    for rival in fitting[1:]:
        if not (doubtful := dates.filter(pl.col(rival) != pl.col(fitting[0]))["text"]).is_empty():
            raise AmbiguousError(
                str(doubtful.min()),
                f"may be {fitting[0]} or {rival}; set `date_order={fitting[0]}` or `date_order={rival}`",
            )
    return fitting[0]


def _in_utc(local: pl.Expr, zone: str) -> pl.Expr:
    """A time that the clocks skipped is null; one that they repeated is its first occurrence."""
    if zone == "UTC":
        return local
    zoned = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _from_number(number: pl.Expr, zone: str) -> pl.Expr:
    """A spreadsheet's day count, or Unix time in any unit: between 1973 and 2128 their ranges do not overlap."""
    seconds = ((number - 25569) * 86400).round().cast(pl.Int64, strict=False)
    serial = pl.when(number.is_between(26665, 83000)).then(seconds * 1_000_000).cast(pl.Datetime("us"))
    unix = (
        pl.when(number.is_between(1e8 * unit, 5e9 * unit)).then(number * (1e6 / unit)) for unit in (1, 1e3, 1e6, 1e9)
    )
    return pl.coalesce(
        pl.when(number % 1 == 0).then(serial).otherwise(_in_utc(serial, zone)),
        pl.coalesce(unix).round().cast(pl.Int64).cast(pl.Datetime("us")),
    )


def _parse(values: pl.Series, order: DateOrder | None, zone: str) -> pl.Series:
    text = trimmed(pl.col("text").str.normalize("NFKC")).str.to_uppercase()
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    for pattern, replacement in _RESPELLINGS.items():
        text = text.str.replace(pattern, replacement)
    parts = values.to_frame("text").lazy().with_columns(number=number, parts=text.str.extract_groups(_MOMENT))
    table = parts.unnest("parts").collect()

    # A year in full, a month's name or points between the parts show the order by themselves.
    shown = (
        pl.when(pl.col("first").str.len_bytes() == 4, _integer("first").is_not_null())
        .then(pl.lit("year-first"))
        .when(_integer("first").is_null())
        .then(pl.lit("month-first"))
        .when(_integer("second").is_null(), (_integer("third") > 99) | (order != "year-first"))
        .then(pl.lit("day-first"))
    )
    open_dates = table.filter(shown.is_null())
    if (
        order is None
        and (open_dates["mark"] == ".").all()
        and not open_dates.select(_date("day-first")).null_count().item()
    ):
        order = "day-first"
    chosen = shown.fill_null(pl.lit(order or _date_order(open_dates)))
    date = pl.coalesce(pl.when(chosen == name).then(_date(name)) for name in _ORDERS).cast(pl.Datetime("us"))

    hour, half = _integer("hour"), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "PM").cast(pl.Int64))
    local = date + pl.duration(
        hours=hour,
        minutes=_integer("minute"),
        seconds=_integer("seconds").fill_null(0),
        microseconds=pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0),
    )
    offset = pl.coalesce(
        pl.col("sign").replace_strict({"+": 1, "-": -1}, default=None)
        * (60 * _integer("hours") + _integer("minutes").fill_null(0)),
        60 * pl.col("zone").replace_strict(_ZONE_HOURS, default=None),
    )
    moment = (
        pl.when(pl.col("first").is_null())
        .then(_from_number(pl.col("number"), zone))
        # A date without a time is not moved to another zone: it would fall on the day before.
        .when(pl.col("hour").is_null())
        .then(date)
        .when(pl.col("sign").is_null(), pl.col("zone").is_null())
        .then(_in_utc(local, zone))
        .otherwise(local - pl.duration(minutes=offset))
    )
    return table.lazy().select(moment).collect().to_series()


def _by_format(text: pl.Expr, form: str, zone: str) -> pl.Expr:
    moment = text.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    return moment if form.endswith(("Z", "z")) or "%H" not in form else _in_utc(moment, zone)


def _quick_format(sample: pl.Series, mapping: LedgerMapping) -> str | None:
    """A `strptime` format that reads the sample as `_parse` does, and many times faster."""
    with suppress(AmbiguousError):
        expected = _parse(sample, mapping.date_order, mapping.time_zone)
        readings = (
            (form, pl.select(_by_format(pl.lit(sample), form, mapping.time_zone)).to_series())
            for form in _QUICK_FORMATS
        )
        fitting = (form for form, reading in readings if not reading.has_nulls() and reading.equals(expected))
        form = next(fitting, None)
        # Where day and month are equal all through the sample, it cannot show their order.
        if form and (form.startswith("%Y") or (expected.dt.day() != expected.dt.month()).any()):
            return form
    return None


def read_times(sheet: Sheet, mapping: LedgerMapping) -> None:
    """Put each row's time in `timestamp`, and reject one that is unreadable."""
    kind, text, zone = sheet.kind("timestamp"), sheet.text("timestamp"), mapping.time_zone
    unreadable = ~pl.col("timestamp").is_between(_EARLIEST, _LATEST).fill_null(False)
    problem = "is not a date or time" + ("" if zone == "UTC" else f" in {zone}")
    if "time" in sheet.headers:
        day = text.str.replace(r"[T ]00:00:00(\.0+)?$", "")
        both = pl.concat_str(day, trimmed(sheet.text("time")), separator=" ", ignore_nulls=True)
        sheet.put({raw("timestamp"): pl.when(day.str.contains(":", literal=True)).then(day).otherwise(both)})
    elif isinstance(kind, pl.Datetime | pl.Date):
        moment = pl.col(raw("timestamp"))
        if isinstance(kind, pl.Datetime):
            moment = moment.dt.convert_time_zone("UTC") if kind.time_zone else _in_utc(moment, zone)
            moment = moment.dt.replace_time_zone(None)
        sheet.put({"timestamp": moment.cast(pl.Datetime("us"), strict=False)})
        sheet.reject(unreadable, "timestamp", problem)
        return

    if form := _quick_format(sheet.sample("timestamp"), mapping):
        sheet.put({"timestamp": _by_format(text, form, zone)})
        if not sheet.ask(unreadable.any()):
            return
    try:
        sheet.put({"timestamp": sheet.translate(text, lambda values: _parse(values, mapping.date_order, zone))})
    except AmbiguousError as ambiguity:
        raise sheet.refuse("timestamp", ambiguity) from None
    sheet.reject(unreadable, "timestamp", problem)
