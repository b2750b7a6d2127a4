import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.retrieval.support.claims import Evidence, Verdict, draws_on, from_verdict, verbatim
from tercet.retrieval.support.sentences import Claim

LEAVE = "Parental leave lasts 16 weeks. It may not be split. A sabbatical lasts 52 weeks."
ROWS = "name: Alice; city: Rome; salary: 60,000\nname: Bob; city: Paris; salary: 50,000"


@pytest.mark.parametrize(
    ("sentence", "text", "quote"),
    [
        ("Parental leave lasts 16 weeks.", LEAVE, "Parental leave lasts 16 weeks."),
        ("Parental leave lasts **16 weeks**", LEAVE, "Parental leave lasts 16 weeks."),
        ("Goods aren't returned.", "# Shop\nGoods aren’t\nreturned.", "Goods aren’t\nreturned."),
        ("熊猫生活在四川。", "天气很好。熊猫生活在四川。", "熊猫生活在四川。"),
    ],
)
def test_code_supports_a_sentence_that_the_source_has_whole(sentence, text, quote):
    entry = verbatim(Claim(sentence), [Evidence(1, text)])
    assert (entry["status"], entry["source"], entry["quote"]) == ("supported", 1, quote)


@pytest.mark.parametrize(
    ("sentence", "text"),
    [
        ("Orders over 500 euros ship free.", "Orders under 500 euros ship free."),
        ("The employer pays the fee.", "The employee pays the fee."),
        ("It treats hyperthyroidism in adults.", "It treats hypertension in adults."),
        ("Refunds are given.", "Refunds are given if the seal is whole."),
        ("Refunds are given.", "If the seal is whole, refunds are given."),
        ("Refunds are given.", "Refunds are given\nexcept on sale items."),
        ("Refunds are given.", "Refunds are given; sale items are excepted."),
        ("Staff may work remotely.", "These rules no longer hold:\n\n- Staff may work remotely."),
        ("Staff may work remotely.", "During a strike:\n\nStaff may work remotely."),
        ("Staff may work remotely.", "Staff may work remotely?"),
        ("Alice paid Bob.", "Bob paid Alice."),
        ("The lamp draws 5 MW.", "The lamp draws 5 mW."),
        ("The balance is 40 euros.", "The balance is -40 euros."),
        ("Parental leave is sixteen weeks.", LEAVE),
        ("Yes.", "Is it red? Yes."),
    ],
)
def test_all_else_is_left_to_a_model(sentence, text):
    assert verbatim(Claim(sentence, (1,)), [Evidence(1, text)]) is None


def test_code_holds_a_sentence_against_the_source_that_it_cites():
    sources = [Evidence(1, "Towers are tall."), Evidence(2, "Mons has many people.")]
    assert verbatim(Claim("Mons has many people.", (1,)), sources) is None


def supported_by(quote, *sources, sentence="It is so."):
    return from_verdict(Claim(sentence, (1,)), Verdict(True, True, quote, ""), sources, "Request: Is 20 days enough?")


@pytest.mark.parametrize(
    "sentence",
    [
        "Leave is about four months.",
        "Leave and a sabbatical make 68 weeks.",
        "Leave lasts 112 days, which is more than 20.",
        "It has to be taken in one piece.",
        "Die Elternzeit dauert sechzehn Wochen.",
    ],
)
def test_code_does_not_overrule_the_model(sentence):
    entry = supported_by("leave LASTS 16  weeks", Evidence(1, LEAVE), sentence=sentence)
    assert (entry["status"], entry["quote"]) == ("supported", "Parental leave lasts 16 weeks.")


@pytest.mark.parametrize("quote", ["", "Parents are off for 16 weeks.", "lasts 1", "16 weeks\nIt is paid.", "20 days"])
def test_a_verdict_is_void_if_no_source_has_its_quote(quote):
    entry = supported_by(quote, Evidence(1, LEAVE))
    assert (entry["status"], entry["quote"]) == ("unchecked", "")


def test_a_quote_is_widened_to_its_sentence_or_row():
    assert supported_by("be split", Evidence(1, LEAVE))["quote"] == "It may not be split."
    assert supported_by("and cheaper", Evidence(1, "No. Better (3 vs. 2) and cheaper."))["quote"].endswith(
        "(3 vs. 2) and cheaper."
    )
    assert supported_by("salary: 50,000", Evidence(1, ROWS))["quote"] == ROWS.splitlines()[1]


def test_a_verdict_may_rest_on_several_sources_and_a_calculation():
    sources = Evidence(1, LEAVE), Evidence(2, ROWS), Evidence(None, "16 * 7 = 112", computed=True)
    entry = supported_by("16 * 7 = 112\nSource 1: lasts 16 weeks ... name: Bob", *sources)
    assert (entry["source"], [each["source"] for each in entry["more_quotes"]]) == (1, [2, None])


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("Parental leave is 16 weeks.", True),
        ("Parental leave is 26 weeks.", False),
        ("Leave is decided by the minister.", False),
        ("The mean price comes to 1,234.57 euros.", True),
        ("The mean price comes to 1,234.60 euros.", False),
    ],
)
def test_an_unjudged_sentence_draws_on_the_sources_or_not(sentence, kept):
    sources = [Evidence(1, LEAVE), Evidence(2, "1234.5678", "SELECT avg(x) FROM t", computed=True)]
    assert draws_on(Claim(sentence), sources, "How long is leave?") == kept


WORDS = st.lists(st.sampled_from([*LEAVE.split(), *ROWS.split(), "\n", "½", "İ", "ß", "不", "...", "٣", "1.2.3"]))


@given(sentence=WORDS.map(" ".join) | st.text(), text=WORDS.map(" ".join) | st.text(), quote=WORDS.map(" ".join))
def test_a_quote_is_always_in_its_source(sentence, text, quote):
    source = Evidence(1, text)
    draws_on(Claim(sentence), [source], "")
    for entry in filter(None, [verbatim(Claim(sentence), [source]), supported_by(quote, source)]):
        assert entry["quote"] in text
        assert bool(entry["quote"]) == (entry["status"] == "supported")
