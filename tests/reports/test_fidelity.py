from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reports.corruptions import corrupt, corruptions
from reports.example import CASE, CUSTOMERS, DISCLOSURE, changed, filer
from reports.oracle import wrong_sentences
from ringtrace.errors import InputError
from ringtrace.reports import Reporter
from ringtrace_sim.report_corpus.cases import generate_cases

REPORTER = Reporter(filer())


def rules(text, disclosures=(), statements=()):
    return {finding.rule for finding in REPORTER.check(text, CASE, CUSTOMERS, disclosures, statements).findings}


TRUE = """
The accounts received $16,000.25.
Alder Bank received three payments totaling USD 16,000.25 and sent two payments totaling USD 15,700.
A total of 15,700.00 USD was sent to Cedar Bank.
Ms. Dovrák received $4,000.25 and $5,000, a total of $9,000.25.
On 03/04/2024, Łucja Dovrák received two transfers from account 900 at Birch Bank.
On 4 March 2024 at 11:30, account 11 was credited with $5,000.
Account 900 at Birch Bank sent $7,000 to Quillon & Co. Ltd on 2024-03-05.
USD 6,900.00 was sent by account 12 on March 8.
Account 11 received $9,000.25 on March 4, 2024, and on March 6, 2024 sent $8,800 to account 700.
Account 11 received $9,000.25, while account 12 received $7,000.
Łucja Dovrák is a student, born on July 2, 1990. She sent $8,800.
In March 2024 the accounts received about $16,000 and paid out more than $15,000.
The largest incoming payment was $7,000 and the smallest outgoing payment was $6,900.
The first payment was on March 4, 2024. The last payment was on March 8, 2024.
Over five days, 5 transactions totaling $31,700.25 passed through 2 accounts.
The accounts forwarded 98.1% of the funds and retained $300.25.
Accounts 11 and 12 received $16,000.25 from one account.
Account 11 was opened on January 15, 2024.
The review period was from March 1, 2024 to March 31, 2024.
Funds were moved quickly. Review of the file found no business purpose. This SAR contains 314(b) data.
SUMMARY: Account 12 paid account 700 $6,900 (reference T5).
Of the $16,000.25 received, $15,700 was sent on.
Account 11 received one payment of $5,000.
Account 11 received a transfer of $5,000 from Birch Bank.
Between March 4, 2024 and March 8, 2024, the two accounts received $16,000.25 and sent $15,700.00.
The customer, Łucja Dovrák, opened account 11 on January 15, 2024.
1. The alert scored 72/100.
Incoming payments totaled $16,000.25; outgoing payments totaled $15,700.
Quillon & Co. Ltd received $7,000 and then sent $6,900 to Cedar Bank.
"""
FALSE = """
misplaced | The accounts received $15,700.
misplaced | The accounts received $7,000.
misplaced | The accounts sent $16,000.25.
misplaced | Account 11 received $16,000.25.
misplaced | The largest incoming payment was $4,000.25.
misplaced | The accounts retained $15,700.
misplaced | Łucja Dovrák holds account 12.
misplaced | Quillon & Co. Ltd is a student.
misplaced | Account 12 was opened on January 15, 2024.
misplaced | Łucja Dovrák was born on January 15, 2024.
misplaced | Account 11 acted as a source.
misplaced | Account 900 at Cedar Bank was involved.
misplaced | The ring has 5 layers.
misplaced | There were 5 payments in round amounts.
misplaced | The review period was from March 31, 2024 to March 1, 2024.
misplaced | Birch Bank is reporting this case.
recompute | Ms. Dovrák received $4,000.25 and $5,000, a total of $9,000.52.
recompute | The accounts received 4 payments.
recompute | The accounts received about $20,000.
recompute | The accounts received €16,000.25.
misplaced | On March 7, 2024, account 11 sent $8,800.
misplaced | Account 11 sent $6,900.
recompute | Account 11 sent money to Birch Bank.
misplaced | Account 700 sent $8,800 to account 11.
recompute | The first payment was on March 5, 2024.
recompute | Account 11 received $5,000 on February 30, 2024.
misplaced | Łucja Dovrák is a student. She sent $6,900.
recompute | The branch called on April 9, 2024.
unsupported | The customer is 47.
unsupported | The accounts forwarded 75% of the funds.
unsupported | Viktor sent the money.
unsupported | The money went to Quarrendon Holdings.
unsupported | The money went to 王伟.
unsupported | The money went to account GB29NWBK6016.
unsupported | Hundreds of people took part, and thousands lost money.
unsupported | Farid Halvorn holds account 900.
peer | According to Birch Bank, account 900 is dormant.
peer | Alder Bank answered a request for information.
placeholder | The accounts received [total_out].
"""


@pytest.mark.parametrize("text", TRUE.strip().splitlines())
def test_true_sentences_in_a_persons_words_pass(text):
    assert REPORTER.check(text, CASE, CUSTOMERS).findings == ()


@pytest.mark.parametrize(("rule", "text"), [line.split(" | ") for line in FALSE.strip().splitlines()])
def test_false_sentences_fail(rule, text):
    assert rule in rules(text)


def test_a_finding_points_at_the_value_and_gives_the_right_one():
    report = REPORTER.check("Funds moved.\r\n\r\nThe accounts received $15,700.", CASE, CUSTOMERS)
    [finding] = report.findings
    assert report.text[finding.start : finding.end] == "$15,700"
    assert "[total_out]" in finding.message
    assert "USD 16,000.25" in finding.message


def test_a_persons_values_are_linked_to_their_rows():
    report = REPORTER.check("Account 11 received $9,000.25.", CASE, CUSTOMERS)
    assert [source.key for source in report.links[-1].sources] == ["T1", "T2"]


@pytest.mark.parametrize(
    "fact",
    [
        "Farid Halvorn holds account 900",
        "account 900 sent $3,100 to account 5555",
        "Farid Halvorn was born on 02/03/1971",
    ],
)
def test_a_peers_fact_needs_its_disclosure_and_its_credit(fact):
    assert not rules(f"According to Birch Bank, {fact}.", [DISCLOSURE])
    assert not rules(f"Birch Bank disclosed that {fact}.", [DISCLOSURE])
    assert rules(f"According to Birch Bank, {fact}.")
    assert rules(f"According to Cedar Bank, {fact}.", [DISCLOSURE])
    assert "peer" in rules(f"We know that {fact}.", [DISCLOSURE])


def test_a_statement_is_accepted_word_for_word_only():
    statement = "The branch called Mr Arkwell on April 9, 2024. He did not answer."
    assert not rules(f"The accounts received $16,000.25. {statement}", statements=[statement])
    assert rules(statement.replace("9", "8"), statements=[statement])
    assert rules("The accounts received $999.", statements=["$999"]) == {"misplaced"}
    assert statement in REPORTER.draft(CASE, CUSTOMERS, statements=[statement]).text


def test_a_name_may_be_typed_with_separate_accents_or_a_hard_space():
    assert not rules("Łucja\xa0Dovra\u0301k holds account 11.")


def test_an_account_number_is_no_count():
    case = changed(CASE, accounts=(changed(CASE.accounts[0], account="55555"),))
    assert REPORTER.check("There were 55555 transactions.", case).findings


def test_holders_of_one_name_are_told_apart_by_their_accounts():
    namesakes = [CUSTOMERS[0], changed(CUSTOMERS[0], account="12", opened_on=None)]
    sentence = "Łucja Dovrák holds account {}, which was opened on January 15, 2024."
    assert [bool(REPORTER.check(sentence.format(number), CASE, namesakes).findings) for number in (11, 12)] == [
        False,
        True,
    ]


def test_empty_and_oversized_texts():
    assert rules(" \n") == {"unreadable"}
    with pytest.raises(InputError, match="limit is 100,000"):
        rules("word " * 30_000)
    assert rules("1, " * 300) == {"unreadable"}


WORDS = [*" ".join([TRUE, FALSE]).split(), "İ", "fİve", "9" * 40, "0000-00-00", "99:99", "December 9999", "٣", "\n\n"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25))
def test_any_text_gets_a_verdict(words):
    report = REPORTER.check(" ".join(words), CASE, CUSTOMERS, [DISCLOSURE])
    assert all(0 <= finding.start <= finding.end <= len(report.text) for finding in report.findings)


def test_every_seeded_corruption_is_caught():
    reporter, random, tried, missed = Reporter(), Random(1), Counter(), []
    for sample in generate_cases(40, seed=11):
        text = reporter.draft(*sample).text
        for kind, (pattern, change) in corruptions(sample).items():
            wrong = corrupt(text, pattern, change, random)
            # A change can leave every sentence true, as where two payments are alike.
            if wrong and any(sentence[0] != "(" for sentence in wrong_sentences(wrong, *sample)):
                tried[kind] += 1
                if not reporter.check(wrong, *sample).findings:
                    missed.append((kind, wrong))
    assert not missed
    assert tried.keys() == corruptions(sample).keys()
