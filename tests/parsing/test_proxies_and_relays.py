"""Lines of a proxy that adds fields to a common format, and of a server that relays another program's errors."""

import pytest

ACCESS = '192.0.2.1 - - [04/Mar/2025:10:00:01 +0000] "GET /cart HTTP/1.1" 200 12 "-" "curl/8"'


@pytest.mark.parametrize(
    ("tail", "response_time"),
    [
        ('336 "shop@file" "http://192.0.2.7:8080" 75ms', "75ms"),
        ("336 - - 0ms", "0ms"),
        ('1250 "TLSv1.3" "shop.example"', "1250"),
        ("0.075", "0.075"),
    ],
)
def test_traefiks_count_of_requests_is_no_response_time(read_text, tail, response_time):
    assert read_text(f"{ACCESS} {tail}\n").field_texts(None, ["response_time"]).item() == response_time


@pytest.mark.parametrize(
    ("said", "level"),
    [
        ("NOTICE: PHP message: PHP Fatal error:  Uncaught TypeError: no list in /srv/a.php:4", "critical"),
        ("NOTICE: PHP message: PHP Parse error:  syntax error in /srv/a.php on line 4", "error"),
        ("NOTICE: PHP message: PHP Warning:  Undefined variable $a in /srv/a.php on line 4", "warning"),
        ('WARNING: [pool www] child 7 said into stderr: "PHP message: PHP Fatal error:  no class"', "critical"),
        ("NOTICE: PHP message: cache warmed", "info"),
    ],
)
def test_the_level_of_a_php_error_beats_that_of_its_relay(read_text, said, level):
    assert read_text(f"[04-Mar-2025 10:00:01] {said}\n").record(0).level == level
