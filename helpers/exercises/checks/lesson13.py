"""Lesson 13: retrieval."""

from itertools import product
from numbers import Real
from typing import Any

from helpers.exercises.assertions import Key, expect, expect_entries, expect_result, returned
from helpers.exercises.exercise import Cases, chance, exercise
from helpers.exercises.fakes import MANY, cities


@exercise("13.1", "is_found")
def is_found(answer: Any) -> None:
    stems = "The option `porter` cuts each word to its stem."
    key: Key = {
        "cats": (True, stems),
        "kitten": (False, "The index knows spellings, and not meanings."),
        "DOG?": (True, "Only the words of the question are used, and case does not count."),
        "travelling": (True, stems),
        "Is a kitten allowed?": (True, "One shared word is enough, however small."),
    }
    expect_entries(answer, key)


@exercise("13.2", "chunk_words")
def chunk_words(answer: Any) -> Cases:
    prose = ["Khiva's", "09:10", "train,", "(first-class)", "costs", "$12.50.", "-4", "°C", "Хива?", "&", "The"]
    cuts = product([(3, 1), (4, 0), (5, 3), (1, 0), (4, 2)], (6, 7, 8, 3, 2, 1, 0, 14))
    for (size, overlap), count in [*cuts, ((40, 9), MANY)]:
        words = chance.choices("abcdefghijklmnopqrstuvwxyz" if size == 3 else prose, k=count)
        gaps = [" ", "\n", "  ", "\t", "\n\n"]
        text = " ".join(words) if size == 3 else "".join(word + chance.choice(gaps) for word in words)
        expected, end = [], 0
        while end < count:
            start = max(0, end - overlap)
            end = start + size
            expected.append(" ".join(words[start:end]))
        every = [" ".join(words[start : start + size]) for start in range(0, count, size - overlap)]
        apart = [" ".join(words[start : start + size]) for start in range(0, count, size)]
        yield f"`chunk_words({text!r}, {size}, {overlap})`" if count < MANY else f"a text of {MANY} words"
        expect_result(
            answer(text, size, overlap),
            expected,
            (every, "A chunk at the end holds no new word."),
            (apart, "The chunks do not overlap."),
            ([""], "A text with no words has no chunks."),
        )


@exercise("13.3", "recall_at")
def recall_at(answer: Any) -> Cases:
    for places, k in product([(1, 2, 3, 4, 0), (2, 0, 1), (4,), (3, 3, 5, 1, 1, 0, 2)], (3, 1, 2, 4, 9)):
        results = {f"question {number}": cities(6) for number in range(len(places))}
        sources = {
            asked: found.pop() if not at else found[at - 1]
            for (asked, found), at in zip(results.items(), places, strict=True)
        }
        hits = sum(0 < place <= k for place in places)
        yield f"`k={k}`, and the sources' places are: {', '.join(str(place or 'not found') for place in places)}"
        got = returned(answer(lambda asked, results=results: list(results[asked]), sources, k), Real, "a number")
        expect(
            round(got, 6),
            round(hits / len(places), 6),
            "That is not the share of questions whose source was found in time.",
            (round(sum(map(bool, places)) / len(places), 6), "Results after the first `k` must not count."),
            (hits, "That is the count. Divide it by the number of questions."),
            (round(100 * hits / len(places), 6), "That is a percentage. Return a number from 0 to 1."),
        )
    for found, share, why in [
        (["Pets 1", "Pets 1", "Fares"], 1, "A question counts once, however often its source is found."),
        (["Pets 12", "Pets", "Old Pets 1"], 0, "Only the whole name of the source counts."),
        (["Fares", "Fares", "Fares", "Pets 1"], 0, "A name that comes again still takes one of the `k` places."),
        ([], 0, "A search that finds nothing is a miss."),
    ]:
        yield f"`k=3`, the only question has the source 'Pets 1', and `search` returns {found}"
        expect(answer(lambda asked, found=found: list(found), {"question": "Pets 1"}, 3), share, why)


@exercise("13.4", "citation_holds")
def citation_holds(answer: Any) -> Cases:
    for city in cities(2):
        fee = chance.randrange(2, 99)
        sent = {"Pets 1": f"A cat costs {fee} dollars.\nBring  a carrier.", city: f"The walk in {city} starts at nine."}
        sent["Winter"] = "Nights (in January) fall to -4 °C. Is it cold? Yes."
        true, loose = "This citation is true.", "Capital letters and white space must not count."
        cases = [
            ("Pets 1", f"A cat costs {fee} dollars.", True, true),
            ("Pets 1", f"A cat costs {fee + 1} dollars.", False, "That chunk does not hold this quote."),
            (city, "starts at nine", True, "Three words are enough."),
            (city, f"A cat costs {fee} dollars.", False, "The quote is from another chunk than the one that is named."),
            ("Pets 2", "starts at nine", False, "No chunk of that name was sent."),
            ("Pets 1", "", False, "A quote needs at least three words."),
            ("Pets 1", "cat costs", False, "A quote needs at least three words."),
            ("Pets 1", " cat  costs ", False, "A quote needs at least three words."),
            (city, "THE WALK IN", True, loose),
            (city, f"walk in {city.lower()}", True, loose),
            ("Pets 1", "dollars. Bring a carrier", True, loose),
            (city, "starts\n at   nine", True, loose),
            (city, "at starts walk", False, "The chunk has these words, but not in this order."),
            (city, f"{sent[city]} It is free.", False, "That chunk does not hold all of this quote."),
            ("Winter", "(in January) fall to -4", True, true),
            ("Winter", "fall to 4 °C", False, "The quote has lost a sign that the chunk has."),
            ("Winter", "Is it cold. Yes.", False, "The quote has another punctuation mark than the chunk."),
        ]
        for source, quote, holds, why in cases:
            yield f"the source is {source!r}, the quote is {quote!r}, and `sent` is {sent}"
            expect(returned(answer(source, quote, dict(sent)), bool, "`True` or `False`"), holds, why)
