"""Stamps in other languages and rarer styles, dates that cannot be read, and the machine's own zone."""

import subprocess
import sys
import time

import pytest

AFTERNOONS = [
    "Mar-04 13:00:01.120",
    "04-Mär-2025 13:00:01.000",
    "mars 04, 2025 1:00:01 PM",
    "3月 04, 2025 1:00:01 下午",
    "2025/03/04 午後1:00:01",
    "2025. 3. 4. 오후 1:00:01",
    "2025年03月04日 13時00分01秒",
    "4 de marzo de 2025 13:00:01",
    "mar. 4 mars 2025 à 14:00:01 CET",
    "Di 4. Mär 14:00:01 CET 2025",
    "4 марта 2025 13:00:01",
    "4.3.2025 13.00.01",
    "2025-03-04 01:00:01 p. m.",
    "2025-03-04 02:00:01 p.m. +01:00",
    "2025-03-04 01:00:01 μ.μ.",
    "2025-03-04 01:00:01 em",
    "mars 04, 2025 1:00:01 EM",
    "04.03.2025 01:00:01 nachm.",
]


def times(log):
    return [f"{record.time:%F %T}" for record in log.records()]


def test_months_and_day_periods_of_other_languages(read_text):
    log = read_text("".join(f"{stamp} INFO saved\n" for stamp in AFTERNOONS), timezone="UTC")
    assert times(log) == ["2025-03-04 13:00:01"] * len(AFTERNOONS)
    assert ({record.message for record in log.records()}, log.notices) == ({"saved"}, [])


def test_foreign_stamps_of_one_shape_may_differ_in_width(read_text):
    log = read_text("9 févr. 2025 9:00:00 p. m. INFO a\n10 févr. 2025 12:00:00 p. m. INFO a\n", timezone="UTC")
    assert times(log) == ["2025-02-09 21:00:00", "2025-02-10 12:00:00"]


def test_a_regional_month_name(read_text):
    assert times(read_text("04-Jän-2025 13:00:01 INFO a\n", timezone="UTC")) == ["2025-01-04 13:00:01"]


@pytest.mark.parametrize("message", ["用户 登录", "em execução agora", "nm Started"])
def test_a_first_word_is_no_day_period(read_text, message):
    log = read_text(f"2025-03-04 01:00:01 {message}\n", timezone="UTC")
    assert (times(log), log.record(0).message) == (["2025-03-04 01:00:01"], message)


@pytest.mark.parametrize("period", ["fm", "vorm."])
def test_twelve_before_noon_is_midnight(read_text, period):
    assert times(read_text(f"[2025-03-04 12:00:01 {period}] saved\n", timezone="UTC")) == ["2025-03-04 00:00:01"]


def test_tai64n(read_text):
    log = read_text("@4000000067c6cf2b1dcd6500 up\n@4000000067c6cf30000f4240 up\n")
    assert [f"{record.time:%T.%f}" for record in log.records()] == ["10:00:01.500000", "10:00:06.001000"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Xyz-04 13:00:01 INFO a", "'Xyz-04'"),
        ("xyz-04 13:00:01 INFO a", "'xyz-04'"),
        ("04/XYZ 13:00:01 INFO a", "'04/XYZ'"),
        ("2025-W10-2 13:00:01 INFO a", "'2025-W10-2'"),
        ("14/03 13:00:01 INFO a", "month 14"),
        ('{"time":"13:00:01 on Tuesday","msg":"a"}', "on Tuesday"),
        ("lis 04 13:00:01 box a[1]: b", "LC_TIME"),
        ("04 out 2025 13:00:01 INFO a", "as in Portuguese"),  # August in Morisyen, which is official nowhere
        ("04 Maj 2025 13:00:01 INFO a", "LC_TIME"),  # March in Bislama, which the CLDR lacks
        ("04 Tet 2025 13:00:01 INFO a", "as in Albanian"),  # December in Shuswap, which the CLDR lacks
    ],
)
def test_a_date_that_cannot_be_read_is_named(read_text, line, cause):
    (notice,) = read_text(line + "\n").notices
    assert cause in notice.text


@pytest.mark.parametrize(
    ("locale", "name", "month"), [("mfe_MU", "out", 8), ("pt_BR", "out", 10), ("hr_HR", "lis", 10)]
)
def test_the_users_language_decides_a_month(tmp_path, monkeypatch, locale, name, month):
    monkeypatch.setenv("LC_TIME", f"{locale}.UTF-8")
    (path := tmp_path / "app.log").write_text(f"04 {name} 2025 13:00:01 INFO a\n")
    code = "import sys, logscope; log = logscope.read(sys.argv[1]); print(log.record(0).time.month, log.notices)"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == f"{month} []\n"


def test_an_english_month_that_is_another_in_the_users_language_is_named(read_text, monkeypatch):
    monkeypatch.setenv("LC_ALL", "st_ZA.UTF-8")
    (notice,) = read_text("04 Jan 2025 13:00:01 INFO a\n").notices
    assert "'Jan' was read as in English" in notice.text


@pytest.mark.parametrize(("zone", "hour"), [("EAT", 10), ("WITA", 5), ("ADT", 16)])
def test_a_less_common_zone_abbreviation_is_applied(read_text, zone, hour):
    time = read_text(f"2025-03-04 13:00:01 {zone} [7] LOG:  ready\n", timezone="UTC").record(0).time
    assert time.utctimetuple().tm_hour == hour


def test_an_english_log_loads_no_languages(tmp_path):
    path = tmp_path / "app.log"
    path.write_text("Mar-04 10:00:01 INFO a\n2025-03-04 01:00:01 p.m. INFO b\n10:00:01 INFO c\n")
    code = "import sys, logscope; logscope.read(sys.argv[1]); assert 'babel' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, path], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no tzset")
def test_a_zone_with_no_name_follows_summer_time(read_text, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
            time.tzset()
            log = read_text("2025-01-01 12:00:00 INFO a\n2025-07-01 12:00:00 INFO b\n", timezone="local")
            assert times(log) == ["2025-01-01 11:00:00", "2025-07-01 10:00:00"]
    finally:
        time.tzset()
