import pytest

from logscope.config import load_settings
from logscope.pipeline import read_options
from logscope.store.loading.loader import Loader
from logscope.store.loading.memory_source import Excerpt, Excerpts

EXPECTED = [("13:00:00", "info", "up"), ("13:00:01", "error", 'disk "C", gone')]
TABLES = {
    "event viewer": """\ufeffLevel,Date and Time,Source,Event ID,Task Category
Error,3/14/2025 1:00:01 PM,disk,7,None,"disk ""C"", gone

Details: 7"
Information,3/14/2025 1:00:00 PM,Service Control Manager,7036,None,up
""",
    "Get-WinEvent": """#TYPE System.Diagnostics.Eventing.Reader.EventLogRecord
"Message","Id","Level","TimeCreated","LevelDisplayName"
"disk ""C"", gone","7","2","14.03.2025 13:00:01","Fehler"
"up","7036","4","14.03.2025 13:00:00","Informationen"
""",
    "Get-EventLog": """"EventID","EntryType","Message","TimeGenerated","TimeWritten"
"7","Error","disk ""C"", gone","3/14/2025 1:00:01 PM","3/14/2025 1:00:09 PM"
"1","0","up","3/14/2025 1:00:00 PM","3/14/2025 1:00:09 PM"
""",
    "datadog": '''Date,Host,Service,Status,Content
"2025-03-14T13:00:01.000Z","""h1""","""web""","error","disk ""C"", gone"
"2025-03-14T13:00:00.000Z","""h1""","""web""","info","up"
''',
    "kibana": """"'@timestamp","log.level",level,message
"Mar 14, 2025 @ 13:00:01.000",error,"-","disk ""C"", gone"
"Mar 14, 2025 @ 13:00:00.000",info,"-",up
""",
    "opensearch": """_id,_source.@timestamp,_source.level,_source.message
a,2025-03-14T13:00:01Z,error,"disk ""C"", gone"
b,2025-03-14T13:00:00Z,info,up
""",
    "grafana": """Time,Line,level
2025-03-14 13:00:01,"disk ""C"", gone",error
2025-03-14 13:00:00,up,info
""",
    "azure": """timestamp [UTC],message,severityLevel
"3/14/2025, 1:00:01.000 PM","disk ""C"", gone",3
"3/14/2025, 1:00:00.000 PM",up,1
""",
    "splunk": """"_raw","_time","log_level","tags{}",timestamp
"disk ""C"", gone","2025-03-14T14:00:01.000+0100",ERROR,a,none
up,"2025-03-14T14:00:00.000+0100",INFO,a,none
""",
}


@pytest.mark.parametrize("table", TABLES)
def test_times_levels_and_messages(read_text, table):
    log = read_text(TABLES[table].replace("\n", "\r\n"))
    assert [(f"{each.time:%H:%M:%S}", each.level, each.message) for each in log.records()] == EXPECTED


def test_each_row_has_the_level_of_its_own_number(read_text):
    rows = "".join(f'"3/14/2025 1:00:0{n} PM","{n}","seen"\n' for n in range(6))
    log = read_text(f'"TimeCreated","Level","Message"\n{rows}')
    assert log.to_frame()["level"].to_list() == ["info", "critical", "error", "warning", "info", "debug"]


def test_a_failed_audit_is_a_warning(read_text):
    rows = "".join(f"Audit {word},3/14/2025 1:00:00 PM,Security,4624,Logon,Logon\n" for word in ("Success", "Failure"))
    log = read_text(f"Keywords,Date and Time,Source,Event ID,Task Category\n{rows}")
    assert log.to_frame()["level"].to_list() == ["info", "warning"]


def test_datadogs_second_quotes_come_off(read_text):
    assert read_text(TABLES["datadog"]).fields(names=["Service"])["Service"].to_list() == ["web", "web"]


@pytest.mark.parametrize("header", ["@timestamp,@message", "TimeGenerated [UTC],Message"])
def test_times_that_a_service_gives_in_utc(read_text, header):
    log = read_text(f"{header}\n2025-03-14 13:00:00.000,up\n", timezone="Asia/Tokyo")
    assert log.record(0).time.hour == 13


@pytest.mark.parametrize("written", ["12,500", "12,500.0", "12 500", "12\u202f500,0", "12'500", "12.500,0", "12500,0"])
def test_numbers_with_thousands_separators(run, tmp_path, written):
    rows = f'2025-03-14T13:00:00Z,a,950\n2025-03-14T13:00:01Z,b,"{written}"\n'
    (tmp_path / "export.csv").write_text(f"time,message,took\n{rows}")
    assert "13450" in run("query", "select sum(took) from log", "export.csv", "--format", "csv").out
    assert run("parse", "export.csv", "--filter", "took>1000", "--format", "jsonl").out.count("\n") == 1


def test_a_list_of_numbers_outside_a_table_stays_text(read_text):
    log = read_text('{"time": "2025-03-14T13:00:00Z", "msg": "up", "ports": "80,443"}\n')
    assert log.fields(names=["ports"])["ports"].to_list() == ["80,443"]


NAMES = "time,level,message,took\n"
UP, GONE = "2025-03-14T13:00:00Z,info,up,3\n", '2025-03-14T13:00:01Z,error,"disk ""C"", gone",4\n'
TWO_HEADER_ROWS = {
    "groups above": f"Details,,,Values\n{NAMES}{UP}{GONE}",
    "groups that could be columns": f"Time,Event,Event,Source\n{NAMES}{UP}{GONE}",
    "units below": f"{NAMES},,,ms\n{UP}{GONE}",
    "types below": f"{NAMES}datetime,string,string,int64\n{UP}{GONE}",
    "translated below": f"{NAMES}Zeit,Stufe,Meldung,Dauer\n{UP}{GONE}",
    "two pages": f"{NAMES}{GONE}\ufeff{NAMES}{UP}",
}


@pytest.mark.parametrize("read_bytes", [1, 1 << 20])
@pytest.mark.parametrize("table", TWO_HEADER_ROWS)
def test_a_second_header_row_is_no_record(table, read_bytes):
    excerpts = Excerpts([Excerpt("a.csv", TWO_HEADER_ROWS[table].encode(), 1_742_000_000)])
    log = Loader(excerpts, read_options(load_settings()), batch_bytes=read_bytes).load()
    assert [(f"{each.time:%H:%M:%S}", each.level, each.message) for each in log.records()] == EXPECTED
    assert log.fields(names=["took"])["took"].to_list() == [3, 4]


@pytest.mark.parametrize("row", [",,starting,", "-,,starting,", "unknown,error,starting,"])
def test_a_first_row_without_a_time_is_still_a_record(read_text, row):
    assert read_text(f"{NAMES}{row}\n{UP}").messages().to_list() == ["starting", "up"]
