"""Exceptions as frameworks and JSON loggers write them, which is seldom as the runtime does."""

import json

import pytest

JAVA = "java.io.IOException: gone\n\tat shop.Db.put(Db.java:3)"
IN_JAVA = ("java.io.IOException", "gone", "shop.Db.put (Db.java:3)")
IN_PYTHON = ("KeyError", "'a'", "get (/app/a.py:3)")
JAVA_FRAMES = [
    {"class": "java.io.File", "method": "open", "file": "File.java", "line": 1},
    {"class": "shop.Db", "method": "put", "file": "Db.java", "line": 3},
]
PYTHON_FRAMES = [
    {"filename": "/app/a.py", "lineno": 3, "name": "get"},
    {"filename": "/usr/lib/python3.12/os.py", "lineno": 1, "name": "find"},
]
DOTNET = "Shop.CartException: no  ---> System.IO.IOException: gone    at Shop.Db.Put() in /src/Db.cs:line 3"
IN_FIELDS = {
    "ecs, nested": ({"error": {"stack_trace": JAVA}}, IN_JAVA),
    "datadog": ({"attributes": {"error": {"kind": "IOException", "stack": JAVA}}}, IN_JAVA),
    "opentelemetry's console": ({"attributes": {"exception.stacktrace": JAVA}}, IN_JAVA),
    "log4j, as text": ({"thrown": {"name": "java.io.IOException", "extendedStackTrace": JAVA}}, IN_JAVA),
    "log4j, in parts": (
        {
            "thrown": {
                "name": "shop.CartException",
                "cause": {"name": "java.io.IOException", "message": "gone", "extendedStackTrace": JAVA_FRAMES},
            }
        },
        IN_JAVA,
    ),
    "structlog": ({"exception": [{"exc_type": "KeyError", "exc_value": "'a'", "frames": PYTHON_FRAMES}]}, IN_PYTHON),
    "lambda": (
        {"errorType": "KeyError", "errorMessage": "'a'", "stackTrace": ['  File "/app/a.py", line 3, in get\n']},
        IN_PYTHON,
    ),
    "monolog": (
        {
            "context": {
                "exception": {
                    "class": "App\\NoCart",
                    "previous": {"class": "PDOException", "message": "gone", "file": "/app/Db.php:3"},
                }
            }
        },
        ("PDOException", "gone", "/app/Db.php:3"),
    ),
    ".NET's console": ({"Exception": DOTNET}, ("System.IO.IOException", "gone", "Shop.Db.Put (/src/Db.cs:3)")),
}
IN_TEXT = {
    "lambda": (
        "[ERROR] KeyError: 'a'\nTraceback (most recent call last):\n  File \"/app/a.py\", line 3, in get\n    x[a]",
        IN_PYTHON,
    ),
    "gin": (
        "2025/03/04 10:00:00 [Recovery] panic recovered:\nGET /a HTTP/1.1\n\nno cart\n"
        "/usr/local/go/src/runtime/panic.go:9 (0x43b2db)\n\tgopanic: fn()\n/app/a.go:3 (0x7a1b2c)\n\tget: panic(err)",
        ("panic", "no cart", "get (/app/a.go:3)"),
    ),
    "rails, with tags": (
        "F, [2025-03-04T10:00:00.000000 #7] FATAL -- : [a-1]\n[a-1] NoMethodError (no x):\n[a-1] app/a.rb:3:in `get'",
        ("NoMethodError", "no x", "get (app/a.rb:3)"),
    ),
    "php in apache": (
        "[Tue Mar 04 10:00:00.000000 2025] [php:error] [pid 7] "
        "PHP Fatal error:  Uncaught TypeError: bad in /app/a.php:3\\nStack trace:\\n#0 {main}",
        ("TypeError", "bad", "/app/a.php:3"),
    ),
}


def root(log):
    return log.exceptions().select("type", "message", "frame").rows()


@pytest.mark.parametrize("logger", IN_FIELDS)
def test_in_the_fields_of_json(read_text, logger):
    fields, expected = IN_FIELDS[logger]
    log = read_text(json.dumps({"time": "2025-03-04T10:00:00Z", "level": "error", "message": "failed"} | fields))
    assert root(log) == [expected]
    assert log.record(0).template == f"failed ⇒ {expected[0]}: {expected[1]}"


@pytest.mark.parametrize("framework", IN_TEXT)
def test_in_text(read_text, framework):
    text, expected = IN_TEXT[framework]
    assert root(read_text(text)) == [expected]
