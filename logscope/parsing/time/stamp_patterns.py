"""The ways in which logs write a time stamp, as regexes."""

from enum import IntEnum

from logscope.parsing.base.regex import ascii_only, keep_groups
from logscope.parsing.time.zones import ABBREVIATIONS


class Dating(IntEnum):
    """How much a stamp says of its date."""

    NONE = 0
    FULL = 1
    ANY_ORDER = 2  # 03/04/25: the three numbers are kept as written
    YEAR_LAST = 3  # 03/04/2025
    DOTTED = 4  # 03.04.2025, which only day-first countries write
    NO_YEAR = 5
    TIME_ONLY = 6
    EPOCH = 7


_MONTH = (
    r"(?P<name>(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))\.?"
)
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_HALF = r"(?: ?(?P<half>[AaPp][Mm])\b)?"
_FRACTION = r"(?:[.,](?P<fraction>\d{1,9})|:(?P<millis>\d{1,3})\b)?"
_TIME = rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d){_FRACTION})?{_HALF}"
_FULL_TIME = rf"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d){_FRACTION}{_HALF}"
_OFFSET = r"(?: ?(?:GMT|UTC)?(?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0134][05])|(?P<short>[+-][01]\d))\b"
_REGION = r" (?P<region>(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[A-Za-z_/]+)"
_ZONE = rf"(?:{_OFFSET}| ?(?P<zone>Z|{'|'.join(ABBREVIATIONS)})\b|z)?"
_YEAR = r"(?P<year>[12]\d\d\d)"
_Y_M_D = rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
_PACKED = r"(?P<month>[01]\d)(?P<day>[0-3]\d)"
_CTIME = rf"{_WEEKDAY}{_MONTH} +(?P<day>\d\d?) +{_FULL_TIME}"
_RECENT_YEAR = r"(?P<year>(?:19[7-9]|20[0-4])\d)\b"
_CALENDAR = (
    (Dating.FULL, rf"{_Y_M_D}(?:[Tt_:@,\t-]|,? +| - | @ ){_TIME}{_ZONE}"),
    (Dating.FULL, rf"{_Y_M_D}[T _-](?P<hour>\d\d)[.-](?P<minute>\d\d)[.-](?P<second>\d\d){_FRACTION}{_ZONE}"),
    (Dating.FULL, rf"{_YEAR}{_PACKED}[T _-](?P<hour>\d\d?):(?P<minute>\d\d?):(?P<second>\d\d?){_FRACTION}{_ZONE}"),
    (
        Dating.FULL,
        rf"(?P<year>20\d\d){_PACKED}[T _:-]?(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)(?P<second>[0-5]\d)"
        rf"{_FRACTION}{_ZONE}\b",
    ),
    (Dating.FULL, rf"{_YEAR}[ /-]{_MONTH}[ /-]+(?P<day>\d\d?) {_TIME}{_ZONE}"),
    (
        Dating.FULL,
        rf"{_WEEKDAY}{_MONTH}[ /-]+(?P<day>\d\d?)(?:st|nd|rd|th)?,?[ /-]{_YEAR}(?:,| at| @)? +{_TIME}{_ZONE}",
    ),
    (Dating.FULL, rf"{_CTIME} {_RECENT_YEAR}{_ZONE}"),
    (Dating.FULL, rf"{_CTIME}{_ZONE} {_RECENT_YEAR}"),
    (Dating.NO_YEAR, rf"{_CTIME}{_ZONE}"),
    (Dating.NO_YEAR, rf"{_WEEKDAY}(?P<day>\d\d?) {_MONTH} {_FULL_TIME}"),
    (
        Dating.FULL,
        rf"{_WEEKDAY}(?P<day>\d\d?)\.?[ /-]{_MONTH}[ /-](?P<year>\d\d(?:\d\d)?)(?:::?|T|,? +){_TIME}"
        rf"(?:{_REGION}|{_ZONE})",
    ),
    (Dating.DOTTED, rf"(?P<year>\d\d?)\.(?P<month>\d\d?)\.(?P<day>[12]\d\d\d),? +{_TIME}{_ZONE}"),
    (
        Dating.YEAR_LAST,
        rf"(?P<year>\d\d?)[/-](?P<month>\d\d?)[/-](?P<day>[12]\d\d\d)(?:[:T-]|,? +| --? ){_TIME}{_ZONE}",
    ),
    (Dating.ANY_ORDER, rf"(?P<year>\d\d?)[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d),? +{_TIME}{_ZONE}"),
    (
        Dating.FULL,
        rf"[IWEF]?(?P<year>\d\d){_PACKED} +(?P<hour>[0-2]?\d):?(?P<minute>[0-5]\d):?(?P<second>[0-5]\d){_FRACTION}\b",
    ),
    (Dating.NO_YEAR, rf"[IWEF]?(?P<month>[01]\d)[/.-]?(?P<day>[0-3]\d)[ /|]{_FULL_TIME}"),
    (Dating.NO_YEAR, rf"{_PACKED}/(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)(?P<second>[0-5]\d)\.(?P<fraction>\d{{3,6}})"),
    (Dating.TIME_ONLY, rf"{_FULL_TIME}{_ZONE}"),
)

# The rarer styles are looked for only in lines where those above leave a date or a day period unread.
_LETTER = r"[^\x00-@\[-`{-\x7f]"  # an ASCII letter, or anything outside ASCII
_FOREIGN = r"[^\x00-\x7f]"
_NARROW_SPACE = "\N{NARROW NO-BREAK SPACE}"
_MONTH_WORD = (  # a number with the sign for a month, or a word to look up
    rf"(?:(?P<month>\d\d?)(?:月|월|-р сар)|(?:[Tt]h(?:g|áng) ?)(?P<numbered>\d\d?)"
    rf"|(?:de )?(?P<word>{_LETTER}{{2,16}}(?:\.{_LETTER}\.)?)\.?)"
)
DAY_PERIOD = rf"(?:[A-Za-z]\.[ {_NARROW_SPACE}]?[A-Za-z]\.|[a-z]{{2,5}}\.|{_FOREIGN}[^\x00-\-/-@\[-`{{-\x7f]{{0,9}})"
_ANY_DAY_PERIOD = rf"(?:[AaPp][Mm]|{DAY_PERIOD})"
# Two plain letters, as in the Swedish `em`. Other plain words after a time are far likelier to begin the message.
_PLAIN_PERIOD = "(?:[b-oq-z]m|[B-OQ-Z]M)"
_LATE_HALF = rf"(?: ?(?P<late_half>{DAY_PERIOD}|{_PLAIN_PERIOD}))?"
_RARE_TIME = (
    rf"(?:(?P<early_half>{_ANY_DAY_PERIOD}) ?)?(?P<hour>\d\d?)[:時时](?P<minute>\d\d)[:分](?P<second>\d\d)秒?"
    rf"{_FRACTION}{_HALF}{_LATE_HALF}{_ZONE}"
)
_DAY_FIRST = rf"(?P<day>\d\d?)\.?[ /-]?{_MONTH_WORD}"
_MONTH_FIRST = rf"{_MONTH_WORD}[ /-]+(?P<day>\d\d?)"
_THEN = r"(?:[:T_]|(?: ?г\.)?,? +(?:(?:às?|a las|[ou]m|klo?\.?|-) )?)"  # between a date and its time
_RARE = (
    (Dating.FULL, rf"{_YEAR}[年년./-] ?(?P<month>\d\d?)[月월./-] ?(?P<day>\d\d?)[日일.]?,? *{_RARE_TIME}"),
    (Dating.FULL, rf"{_YEAR}\.?[ /-]{_MONTH_WORD}[ /-]+(?P<day>\d\d?)\.?{_THEN}{_RARE_TIME}"),
    (Dating.FULL, rf"{_DAY_FIRST},?[ /-]?(?:de )?(?P<year>\d\d(?:\d\d)?){_THEN}{_RARE_TIME}"),
    (Dating.FULL, rf"{_MONTH_FIRST},?[ /-]{_YEAR}{_THEN}{_RARE_TIME}"),
    *((Dating.FULL, rf"{date} +{_RARE_TIME} {_RECENT_YEAR}") for date in (_DAY_FIRST, _MONTH_FIRST)),
    *((Dating.NO_YEAR, rf"{date}{_THEN}{_RARE_TIME}") for date in (_DAY_FIRST, _MONTH_FIRST)),
    (Dating.DOTTED, rf"(?P<year>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<day>[12]\d\d\d)\.?{_THEN}{_RARE_TIME}"),
    (
        Dating.DOTTED,
        r"(?P<year>\d\d?)\.(?P<month>\d\d?)\.(?P<day>[12]\d\d\d) (?:klo )?"
        rf"(?P<hour>\d\d?)\.(?P<minute>\d\d)\.(?P<second>\d\d){_FRACTION}",
    ),
    (Dating.YEAR_LAST, rf"(?P<year>\d\d?)[/-](?P<month>\d\d?)[/-](?P<day>[12]\d\d\d){_THEN}{_RARE_TIME}"),
    (Dating.ANY_ORDER, rf"(?P<year>\d\d?)[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d){_THEN}{_RARE_TIME}"),
    (Dating.NO_YEAR, rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. +{_RARE_TIME}"),
    (Dating.NO_YEAR, rf"(?P<month>\d\d?)月(?P<day>\d\d?)日 *{_RARE_TIME}"),
    (Dating.TIME_ONLY, _RARE_TIME),
)
# Something that looks like a date, in no known style. Its time of day is read, and a notice quotes the rest.
_UNKNOWN_DATE = (
    rf"(?P<unread>(?:\d\d?\.?[ /-]?)?(?:[A-Z][a-z]{{2}}|{_LETTER}*{_FOREIGN}{_LETTER}*)\.?[ /-]+\d\d?(?:,? ?\d\d\d\d)?"
    r"|[A-Za-z]{3}[/-]\d\d?|\d\d?[/-][A-Za-z]{3}"
    rf"|\d\d?[ /-]?{_LETTER}{{3,12}}\.?[ /-]?\d\d\d\d|\d{{1,4}}[/-]W?\d{{1,3}}(?:[/-]\d{{1,4}})?|[12]\d\d\d\.\d\d\d)"
    rf"(?::|,? +){_FULL_TIME}{_ZONE}"
)
# These are stamps only where a format says that one stands.
_IN_A_FIELD = (
    (Dating.FULL, rf"{_Y_M_D} {_FULL_TIME} (?P<short>[+-][01]\d)"),
    (Dating.FULL, _Y_M_D),
    (Dating.DOTTED, r"(?P<year>\d\d?)\.(?P<month>\d\d?)\.(?P<day>\d{4})"),
    (Dating.YEAR_LAST, r"(?P<year>\d\d?)[/-](?P<month>\d\d?)[/-](?P<day>\d{4})"),
)
_EPOCH = r"(?P<epoch>[12]\d{9}(?:\d{3}){0,3})(?:\.(?P<fraction>\d{1,9})\d*)?\b"
_UPTIME = r"\[ *(?P<epoch>\d{1,8})\.(?P<fraction>\d{3,6})s?\]"
_DOTNET_DATE = rf"/Date\({_EPOCH}(?:[+-]\d{{4}})?\)/"  # as Windows PowerShell's ConvertTo-Json writes it
_SPREADSHEET_DAYS = r"(?P<days>[3-6]\d{4})[.,](?P<fraction>\d{1,9})\d*"

BEFORE_STAMP = r"""[ \t\[(<>"'=,;:|*]"""
CALENDAR = keep_groups("(?:" + "|".join(pattern for _, pattern in _CALENDAR) + ")")
"""The common styles. Templates mask these too, so a change here alters stored templates."""
TAI64N = "@4[0-9a-f]{23}"
COUNTED = keep_groups(f"(?:{_EPOCH}|{_UPTIME})")
# Each finds a line's first stamp of its kind, with the character before it.
FIRST_CALENDAR = ascii_only(f"(?:^|{BEFORE_STAMP}){CALENDAR}")
FIRST_COUNTED = ascii_only(f"(?:^|{BEFORE_STAMP}){COUNTED}")

_ANY_RARE = "|".join(pattern for _, pattern in _RARE).replace(_LATE_HALF, "")
FIRST_RARE = ascii_only(keep_groups(f"(?:^|{BEFORE_STAMP})(?:{_ANY_RARE})"))
"""Stops before a closing day period, since only a look-up tells that from the message's first word."""
CLOSING_PERIOD = ascii_only(keep_groups(rf"^( ?(?:{DAY_PERIOD}|{_PLAIN_PERIOD}))({_ZONE})(?:$|[ \t\])|,;:])"))
WORD_OF_A_SENTENCE = rf"^ ?{_PLAIN_PERIOD} \p{{Ll}}[\p{{L}}-]*[,.:]?(?: |$)"
"""A plain word after it shows that `em` begins a message, as it may in Portuguese."""
FIRST_UNKNOWN_DATE = ascii_only(keep_groups(rf"^\[?{_UNKNOWN_DATE}"))

STYLES = (
    *_CALENDAR,
    *_IN_A_FIELD,
    *((Dating.EPOCH, style) for style in (_EPOCH, _UPTIME, _DOTNET_DATE, _SPREADSHEET_DAYS)),
    *_RARE,
    (Dating.TIME_ONLY, _UNKNOWN_DATE),
)
