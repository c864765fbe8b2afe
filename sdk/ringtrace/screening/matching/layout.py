"""The arrays that the scoring kernel reads and writes, and the weights that it applies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_NAME_WORDS = 128
MOST_INFORMATION, PER_LETTER = 9.0, 1.6
"""The most that a word may tell, in nats, and the most for each of its letters."""

# The role of a word in its name. A screened word is only ever LEGAL, PARTICLE or PLAIN.
LEGAL, PARTICLE, MIDDLE, SECOND_SURNAME, PLAIN, FIRST_NAME, ESSENTIAL = range(7)
# Bits that describe a listed name.
PERSON, COMPANY, WEAK = 1, 2, 4
# How a listed word was accounted for.
MISSING, EXACT, SPELLING, VARIANT, JOINED, SPLIT, ABBREVIATED, RESEMBLES, EXTRA = range(9)
HOW = ("missing", "exact", "spelling", "variant", "joined", "split", "abbreviated", "resembles", "extra")

# Columns of `Found.hits` and of `Found.steps`.
PASSAGE, NAME, FIRST_WORD, END_WORD, FIRST_STEP, END_STEP = range(6)
STEP_HOW, STEP_FIRST, STEP_END, STEP_LISTED = range(4)


class Weights(NamedTuple):
    """Penalties, in the unit of information (nats). One set serves every list."""

    support: float = 5.5
    """Information that only narrows a list down to a crowd. What a match has beyond it is its evidence."""
    least_evidence: float = 0.15
    """The share of its information that counts as evidence all the same."""
    initial: float = 1.7
    """The information of matching initials, and next that of a matching legal form."""
    legal_form: float = 2.2
    edit: float = 0.02
    """For each unit of edit cost."""
    edit_share: float = 0.3
    """For the share of a word's information that edits took away."""
    edit_known: float = 0.011
    """For each unit of edit cost, and each nat by which the screened word is itself a common listed word."""
    edit_unlikely: float = 0.03
    """For each unit of edit cost beyond that of one typing slip."""
    respaced: float = 0.05
    filler: float = 0.06
    """For a legal form or particle on one side alone."""
    floor: float = 0.03
    abbreviated: float = 0.1
    """With `floor` of its information, the least that any other listed word costs unless the trie matches it."""
    resembles: float = 0.3
    resembles_share: float = 3.6
    """For a word beyond the trie's budget, and for the share of letters that it lacks or adds."""
    middle: float = 0.32
    """For a missing middle name. The next four are shares of a missing word's information, by its role."""
    unused_first_name: float = 0.35
    second_surname: float = 0.2
    plain: float = 0.5
    essential: float = 2.2
    extra: float = 0.63
    """The share for a screened word that the listed name lacks."""
    extra_person: float = 0.21
    """Lists often lack a person's middle name, so a screened word that contradicts nothing costs less."""
    lone: float = 1.5
    """For a name of several words that is matched on one."""
    order: float = 0.13
    kind: float = 0.5
    """For a legal form against a person, a vessel or an aircraft."""
    embedded: float = 0.17
    """For being part of a longer text."""
    open_end: float = 0.27
    """For each end of such a part at which the name may well go on."""
    open_end_of_one: float = 0.5
    """The same for a name of one word."""
    weak: float = 0.85
    """What a weak alias's score is multiplied by."""


class Names(NamedTuple):
    """A shard's listed names. A slot is one word of one name."""

    first_slot: NDArray[np.int32]
    """By name; its slots end where the next name's begin."""
    flags: NDArray[np.uint8]
    total: NDArray[np.float32]
    """By name, the information of all its words but legal forms and particles."""
    word: NDArray[np.int32]
    """By slot."""
    role: NDArray[np.uint8]
    spelling: NDArray[np.uint8]
    """By word, like the next three."""
    length: NDArray[np.int32]
    information: NDArray[np.float64]
    first_posting: NDArray[np.int32]
    postings: NDArray[np.int32]
    """For each word in turn, the names in which it is more than a legal form or a particle."""


class Passages(NamedTuple):
    """What is screened: whole names, and pieces of free text. A unit is a run of words, read as one probe."""

    first_word: NDArray[np.int64]
    """By passage, like the next two. As wide as a loop's counter, or Numba would compile the alignment twice."""
    first_unit: NDArray[np.int32]
    free_text: NDArray[np.int32]
    letters: NDArray[np.uint8]
    first_letter: NDArray[np.int32]
    """By word, like the next five."""
    information: NDArray[np.float64]
    role: NDArray[np.int32]
    open_before: NDArray[np.int32]
    open_after: NDArray[np.int32]
    in_address: NDArray[np.int32]
    unit_first: NDArray[np.int32]
    unit_end: NDArray[np.int32]
    unit_probe: NDArray[np.int32]
    unit_cost: NDArray[np.int32]
    """Above 0 for a probe that is a known variant of the word."""


class Tally(NamedTuple):
    """Working space as large as a shard. The kernel leaves it as it finds it, zeroed, so a thread can keep one."""

    held: NDArray[np.float32]
    """By name, the information of its words that the passage matched, and their worth."""
    touched: NDArray[np.int32]
    worth: NDArray[np.float64]
    """By word, like the next: the penalty that its information can bear, less that of its spelling."""
    first_link: NDArray[np.int32]


class Work(NamedTuple):
    link: NDArray[np.int32]
    """Rows, from 1, of (unit, match, next link with the same first word)."""
    option: NDArray[np.int32]
    """Rows of (unit, match, slot): the ways in which the passage can account for a word of the name in hand."""
    taken: NDArray[np.int32]
    """By screened word, like the next."""
    near: NDArray[np.int32]
    step: NDArray[np.int32]
    penalty: NDArray[np.float64]
    row: NDArray[np.int32]
    sums: NDArray[np.float64]
    """The last alignment's evidence, penalty and number of steps."""


class Job(NamedTuple):
    names: Names
    passages: Passages
    matches: NDArray[np.int32]
    weights: Weights
    work: Work


class Found(NamedTuple):
    hits: NDArray[np.int32]
    scores: NDArray[np.float64]
    steps: NDArray[np.int32]
    """One for each listed word, in order, then one for each screened word left over."""
    penalties: NDArray[np.float64]
    """By step, in points of the score."""
