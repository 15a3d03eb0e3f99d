import pytest

from companion.errors import KithError
from companion.store.stream_tokens import Admission
from telephony.callers import DIALLED_BY, Doorkeeper, phone_number

OWN, FRIEND, STRANGER, CALLED = "+15555550100", "+15555550101", "+15555550102", "+15555550199"
WITHHELD = ["", "anonymous", "Restricted", "+266696687", "+86282452253", "client:me", "sip:me@example.com", "me"]


def doorkeeper(inbound):
    return Doorkeeper("alice", inbound, [FRIEND], [OWN], {CALLED: "bob"})


@pytest.mark.parametrize(
    ("inbound", "caller", "person"),
    [
        ("allowlist", OWN, "me"),
        ("allowlist", FRIEND, FRIEND),
        ("allowlist", STRANGER, None),
        ("allowlist", f"{DIALLED_BY}Sam", "sam"),
        ("open", OWN, "me"),
        ("open", STRANGER, STRANGER),
    ],
)
def test_the_policy_decides_who_a_caller_is(inbound, caller, person):
    assert doorkeeper(inbound).admit(caller, "", "CA1") == (person and Admission("alice", person))


@pytest.mark.parametrize("caller", WITHHELD)
def test_a_withheld_number_is_on_no_allowlist(caller):
    assert Doorkeeper("alice", "allowlist", [caller], [caller]).admit(caller, CALLED, "CA1") is None


@pytest.mark.parametrize("caller", WITHHELD)
def test_each_call_from_a_withheld_number_is_a_new_guest(caller):
    first, second = (doorkeeper("open").admit(caller, CALLED, call).person for call in ("CA1", "CA2"))
    assert first != second
    assert first.startswith("guest-")


def test_the_called_number_chooses_the_companion():
    assert doorkeeper("open").admit(FRIEND, CALLED, "CA1").companion == "bob"
    assert doorkeeper("open").admit(FRIEND, "+15555550198", "CA1").companion == "alice"


@pytest.mark.parametrize(
    "written", ["+1 (555) 555-0100", "+1.555.555.0100", " +1\u00a0555‑555–0100", "+1 (0)5555550100"]
)
def test_a_number_is_read_as_people_write_it(written):
    assert phone_number(written) == OWN


@pytest.mark.parametrize("written", ["555-0100", "15555550100", "+1555", "+1 555 555 0100 x2"])
def test_a_number_that_would_need_a_guess_is_refused(written):
    with pytest.raises(KithError, match="country code"):
        phone_number(written)
