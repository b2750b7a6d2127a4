from tercet.checkpoints.migrations import EarlierRecords, report
from tercet.checkpoints.records import FORMAT


def call(id, **more):
    return {"id": id, "phase": "Coding", "agent": "Programmer", "prompt": [], "at": 0, **more}


def test_only_an_earlier_formats_call_is_replayed_by_its_place():
    first, second, other, present = call("a"), call("b"), call("c", about="E2"), call("d", format=FORMAT)
    earlier = EarlierRecords()
    found = earlier.add("here", [first, second, other, present])
    claimed = [earlier.claim_call(found.get(key), "here", ("Coding", "Programmer", "")) for key in ("a", "x", "y", "d")]
    assert claimed == [first, second, None, present]


def test_only_a_call_with_a_subject_is_replayed_in_a_later_step():
    plain, of_a_step = call("a", format=2), call("b", about="E2", format=2)
    earlier = EarlierRecords()
    earlier.add("here", [plain, of_a_step])
    places = [("Coding", "Programmer", about) for about in ("", "E2", "E2")]
    assert [earlier.claim_call(None, "later", place) for place in places] == [None, of_a_step, None]


def test_an_action_that_its_task_left_is_replayed_once_in_a_later_step():
    own, left = ({"id": f"task {name}", "result": name, "usage": {}} for name in ("own", "left"))
    earlier = EarlierRecords()
    earlier.add("here", [own, left])
    earlier.enter("here", "task")
    assert earlier.claim_action(own, "here", "{} own".format) == own
    assert earlier.claim_action(None, "here", "{} left".format) is None  # a parallel task's is not this one's
    assert earlier.claim_action(None, "later", "{} own".format) is None
    assert [earlier.claim_action(None, "later", "{} left".format) for _ in "12"] == [left, None]


def test_a_report_of_format_1_gains_the_origin_of_each_check():
    stored = {"verdict": "verified", "checks": [{"kind": "binding"}, {"kind": "test"}]}
    assert [each["origin"] for each in report(stored)["checks"]] == ["user", "model"]
