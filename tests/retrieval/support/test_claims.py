import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.retrieval.support.claims import Claim, Opinion, check
from tercet.retrieval.support.quotes import Evidence

LEAVE = "Parental leave lasts 16 weeks. It may not be split. A sabbatical lasts 52 weeks."
ROWS = "name: Alice; city: Rome; salary: 60,000\nname: Bob; city: Paris; salary: 50,000"


def one(sentence, text, cited=(1,), judge=None, heading="", **more):
    return check([Claim(sentence, cited)], [Evidence(1, text, heading)], judge, **more)[0]


@pytest.mark.parametrize(
    ("sentence", "text", "quote"),
    [
        ("Parental leave lasts 16 weeks.", LEAVE, "Parental leave lasts 16 weeks."),
        ("Parental leave is sixteen weeks.", LEAVE, "Parental leave lasts 16 weeks."),
        ("It can't be split.", LEAVE, "It may not be split."),
        ("Revenue was $1.2 million.", "Costs fell. Revenue was $1,200,000.", "Revenue was $1,200,000."),
        ("It opened on 4 March 2019.", "It opened on 2019-03-04.", "It opened on 2019-03-04."),
        ("Bob's salary is 50000.", ROWS, ROWS.splitlines()[1]),
        ("The Scheldt is the river of Ghent.", "The river of Ghent is the Scheldt.", None),
        ("The chair of the club is Ann Lee.", "Since May, Ann Lee is the chair of the club in Ghent.", None),
        ("Refunds are available.", "Refunds are available, but exchanges are not.", None),
        ("Bob was paid by Alice.", "Alice paid Bob.", None),
        ("Goods are not\nreturned.", "Goods are not\nreturned.", None),
        ("The total of the estimate is $5,738.", "GRAND TOTAL 5,738\nEstimate Totals", None),
        ("Zurich has a cafe.", "ZÜRICH has a café.", None),
        ("熊猫生活在四川。", "天气很好。熊猫生活在四川。", "熊猫生活在四川。"),
    ],
)
def test_a_supported_sentence_has_its_quote(sentence, text, quote):
    entry = one(sentence, text)
    assert (entry["status"], entry["source"], entry["quote"]) == ("supported", 1, quote or text)


@pytest.mark.parametrize("cited", [(1,), ()])
@pytest.mark.parametrize(
    ("sentence", "text"),
    [
        ("Parental leave lasts 26 weeks.", LEAVE),
        ("Parental leave lasts 52 weeks.", LEAVE),
        ("Parental leave lasts one week.", LEAVE),
        ("Parental leave does not last 16 weeks.", LEAVE),
        ("It may be split.", LEAVE),
        ("Staff get 52 weeks of leave.", "Staff get 16 weeks of leave, and managers 52 weeks."),
        ("Sale items may be returned.", "Sale items may not be returned."),
        ("Sale items may be returned.", "Sale items may not\nbe returned."),
        ("The balance is 40 euros.", "The balance is -40 euros."),
        ("The bridge was built by Eiffel.", "The bridge was built by Brunel."),
        (
            "Eiffel built the old stone bridge over the river in 1850.",
            "Brunel built the old stone bridge over the river in 1850.",
        ),
        ("Alice paid Bob.", "Bob paid Alice."),
        ("Bob was paid by Alice.", "Bob paid Alice."),
        ("The train runs from Mons to Ghent.", "The train runs from Ghent to Mons."),
        ("Alice's salary is 50,000.", ROWS),
        ("The city of Alice is Paris.", ROWS),
        ("Sales in Europe fell by 5% in 2020.", "Sales in Europe rose by 5% in 2020."),
        ("The shop opened after the war.", "The shop opened before the war."),
        ("Parental leave lasts 16 days.", LEAVE),
        ("Parental leave lasts 16 days.", "Parental leave lasts 16 weeks, and is asked for 30 days ahead."),
        ("The fee is €4.50.", "The fee is $4.50."),
        ("Revenue was $3 million.", "Revenue was 3 million euros."),
        ("Staff get 16 weeks of unpaid leave.", "Staff get 16 weeks of paid leave."),
        ("The refund is paid after 14 days.", "The refund is paid within 14 days."),
        ("Cats purr.", LEAVE),
        ("熊猫不生活在四川。", "熊猫生活在四川。"),
    ],
)
def test_the_same_words_do_not_bear_out_another_meaning(sentence, text, cited):
    entry = one(sentence, text, cited)
    assert (entry["status"], entry["quote"]) == ("unsupported", "")
    assert entry["reason"]


@pytest.mark.parametrize(
    ("sentence", "text"),
    [
        ("The large brown dog bit the man.", "The man bit the large brown dog."),
        ("The red button stops the main pump.", "The red button starts the main pump."),
        ("All staff get a company car.", "Some staff get a company car."),
        ("Parental leave lasts 16 weeks and is unpaid.", LEAVE),
        ("Parental leave lasts 16 weeks on full pay.", LEAVE),
        ("Bob approved the budget.", "Alice approved the budget that Bob proposed."),
        ("Alice approved the budget.", "Alice's brother approved the budget."),
        ("Refunds are available.", "Refunds are rarely available."),
        ("Acme opened a plant in Mons.", "Acme plans to open a plant in Mons."),
        ("Yes.", LEAVE),
    ],
)
def test_what_code_cannot_settle_is_never_called_supported(sentence, text):
    assert one(sentence, text)["status"] != "supported"


def test_shared_words_alone_add_no_citation():
    sentence, text = "Old barges still carry grain along the canal.", "Grain goes along the canal in old barges."
    assert one(sentence, text)["status"] == "supported"
    assert one(sentence, text, cited=())["status"] == "unchecked"


def test_a_sentence_is_held_against_the_source_that_it_cites():
    sources = [
        Evidence(1, "Towers are tall."),
        Evidence(2, "Mons has 95,000 people."),
        Evidence(3, "Ghent has 265,000."),
    ]
    wrong, both = check(
        [Claim("Mons has 95,000 people.", [1]), Claim("Mons has 95,000 people, Ghent 265,000.", [2, 3])], sources
    )
    assert wrong["status"] == "unsupported"
    assert (both["status"], both["source"]) == ("supported", 2)
    assert both["more_quotes"] == [{"source": 3, "quote": "Ghent has 265,000."}]


def test_a_title_says_what_it_is():
    assert one("Ghent has a castle.", "It has a castle.", heading="Ghent")["status"] == "supported"
    assert one("The town of Mons has a castle.", "The town has a castle.", heading="Ghent")["status"] == "unsupported"


def test_a_bare_answer_is_read_with_its_question():
    text = "The Rhine is long. The Scheldt runs through Ghent."
    assert one("The Scheldt.", text, asked="Which river runs through Ghent?")["status"] == "supported"
    assert one("The Rhine.", text, asked="Which river runs through Ghent?")["status"] == "unchecked"


def test_a_calculated_number_is_not_held_against_a_sentence():
    assert one("Parental leave lasts 112 days.", LEAVE, worked_out=["112"])["status"] == "unchecked"


@pytest.mark.parametrize(
    ("opinion", "status"),
    [
        (Opinion(True, "parental  leave LASTS 16 weeks"), "supported"),
        (Opinion(True, "New parents are off for 16 weeks."), "unchecked"),
        (Opinion(True, "It may not be split."), "unchecked"),
        (Opinion(True, ""), "unchecked"),
        (Opinion(False, ""), "unsupported"),
    ],
)
def test_a_judges_quote_must_be_there_and_hold_the_numbers(opinion, status):
    entry = one("A parent is off for 16 weeks.", LEAVE, judge=lambda questions: {1: opinion})
    assert entry["status"] == status
    assert entry["quote"] == ("Parental leave lasts 16 weeks." if status == "supported" else "")


def test_the_judge_is_asked_once_and_only_about_what_code_left_open():
    asked = []
    sentences = [
        "Parental leave lasts 16 weeks.",
        "It lasts 99 weeks.",
        "Time off comes in a block.",
        "A year off is possible.",
    ]
    check(
        [Claim(text, [1]) for text in sentences],
        [Evidence(1, LEAVE)],
        lambda questions: asked.append(list(questions)) or {},
    )
    assert asked == [[3, 4]]


WORDS = st.lists(
    st.sampled_from([*LEAVE.split(), *ROWS.split(), "\n", "½", "İ", "ß", "不", "million", "twenty", "٣", "by"])
)


@given(sentence=WORDS.map(" ".join) | st.text(), text=WORDS.map(" ".join) | st.text(), quote=WORDS.map(" ".join))
def test_a_quote_is_always_in_its_source(sentence, text, quote):
    for judge in (None, lambda questions: {1: Opinion(True, quote)}):
        entry = one(sentence, text, judge=judge)
        assert entry["quote"] in text
        assert bool(entry["quote"]) == (entry["status"] == "supported")
