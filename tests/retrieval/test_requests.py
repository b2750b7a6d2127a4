import pytest

from tercet.retrieval.requests import wants_summary


@pytest.mark.parametrize(
    "question",
    [
        "Summarize the book",
        "Can you please summarise it?",
        "Read the report and sum it up.",
        "Give me a short summary of the notes",
        "I need an overview.",
        "What are the main points?",
        "What is this document about?",
        "Summary please",
        "TL;DR",
        "Résume ce document",
        "Fasse den Bericht zusammen",
        "请总结这份文件",
    ],
)
def test_a_summary_is_asked_for(question):
    assert wants_summary(question)


@pytest.mark.parametrize(
    "question",
    [
        "Where is the resume button?",
        "Resume a paused job: how?",
        "What is in the summary table?",
        "What is the total in the summary?",
        "What is the summary table for?",
        "Who wrote the summary of the meeting?",
        "How do I summarize a column?",
        "What does the overview say about costs?",
        "Where do I send my résumé?",
        "List the key points of contact",
        "Recap: what is the notice period?",
        "How do I create a gist on the site?",
    ],
)
def test_a_summary_is_only_mentioned(question):
    assert not wants_summary(question)
