from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from companion.memory.times import span_in

THURSDAY = datetime(2025, 3, 13, 15, tzinfo=ZoneInfo("America/New_York"))


@pytest.mark.parametrize(
    ("text", "ahead", "first", "last"),
    [
        ("we argued on Tuesday", False, "2025-03-11", "2025-03-11"),
        ("on Thursday", False, "2025-03-06", "2025-03-06"),
        ("on Tuesday", True, "2025-03-18", "2025-03-18"),
        ("Friday", True, "2025-03-14", "2025-03-14"),
        ("LAST MONTH", False, "2025-02-01", "2025-02-28"),
        ("last week", False, "2025-03-03", "2025-03-09"),
        ("last weekend", False, "2025-03-08", "2025-03-09"),
        ("last night", False, "2025-03-12", "2025-03-12"),
        ("the day after tomorrow", True, "2025-03-15", "2025-03-15"),
        ("three days ago", False, "2025-03-10", "2025-03-10"),
        ("in two weeks", True, "2025-03-24", "2025-03-30"),
        ("in May", False, "2024-05-01", "2024-05-31"),
        ("in May", True, "2025-05-01", "2025-05-31"),
        ("on Friday the 7th of June", True, "2025-06-07", "2025-06-07"),
        ("October 13, 2023", False, "2023-10-13", "2023-10-13"),
        ("on 1 February, 2023", False, "2023-02-01", "2023-02-01"),
        ("August 2022", False, "2022-08-01", "2022-08-31"),
        ("in 2021", False, "2021-01-01", "2021-12-31"),
        ("2024-02-29", False, "2024-02-29", "2024-02-29"),
    ],
)
def test_a_phrase_is_whole_local_days(text, ahead, first, last):
    span = span_in(text, THURSDAY, ahead=ahead)
    assert (f"{span.start:%F %H}", f"{span.end - timedelta(hours=1):%F %H}") == (f"{first} 00", f"{last} 23")


@pytest.mark.parametrize("text", ["I may march on.", "It was a long week.", "on 31 February", "Room 2023"])
def test_other_words_are_no_time(text):
    assert span_in(text, THURSDAY) is None
