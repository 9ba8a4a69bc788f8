"""Where the writing of a scene goes: alone, in a line, on a page, in a table or in boxes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.synthesis import texts
from digitlab.model.synthesis.hand import Character, Hand


@dataclass
class Sheet:
    """Places are x + iy in pixels. `rules` are the ends of printed lines."""

    width: float
    height: float
    characters: list[Character] = field(default_factory=list)
    rules: list[tuple[complex, complex]] = field(default_factory=list)

    def put(self, characters: list[Character], shift: complex) -> None:
        for character in characters:
            character.points = character.points + shift
        self.characters += characters

    def put_inside(self, characters: list[Character], corner: complex, room: complex, where: complex) -> None:
        """`where` says what share of the spare room lies to the left and above."""
        low, high = _bounds(characters)
        spare = room - (high - low)
        self.put(characters, corner - low + complex(spare.real * where.real, spare.imag * where.imag))

    def add_box(self, corner: complex, size: complex) -> None:
        corners = [corner, corner + size.real, corner + size, corner + 1j * size.imag, corner]
        self.rules += pairwise(corners)


Layout = Callable[[Sheet, Hand, Hand], None]  # The second hand is a typeface.


def lone(sheet: Sheet, hand: Hand, _: Hand) -> None:
    dice = hand.dice
    characters = hand.write_other() if dice.chance(0.19) else hand.write(dice.choice("01234567891147"))
    _put_alone(sheet, hand, characters)


def line(sheet: Sheet, hand: Hand, typeface: Hand) -> None:
    """A number that fills as much of the sheet as it can, or several."""
    dice = hand.dice
    if dice.chance(0.2):
        return _fill_line(sheet, hand, typeface, complex(dice.uniform(0, 20), (sheet.height + hand.size) / 2), 0.15)
    longest = max(2, round(sheet.width / hand.size / (0.6 * hand.width + hand.gap)))
    text = texts.word(dice) if dice.chance(0.04) else texts.number(dice, longest)
    characters = hand.write(text)
    while len(text) > 2 and _width(characters) > sheet.width:
        characters = hand.write(text := text[:-1])
    if dice.chance(0.03):
        characters = hand.strike_out(characters)
    return _put_alone(sheet, hand, characters)


def page(sheet: Sheet, hand: Hand, typeface: Hand) -> None:
    dice = hand.dice
    spacing, words = hand.size * dice.between(1.0, 2.2), dice.choice([0, 0, 0, 0.2, 0.5, 0.9])
    margin = dice.uniform(-1.5, 1.5) * hand.size
    for y in np.arange(dice.uniform(0.5, 1.8) * hand.size, sheet.height + 0.4 * hand.size, spacing).tolist():
        if dice.chance(0.93):
            _fill_line(sheet, hand, typeface, complex(margin + dice.gauss(0, 0.3 * hand.size), y), words)


def table(sheet: Sheet, hand: Hand, typeface: Hand) -> None:
    dice, size = hand.dice, hand.size
    hand.gap, hand.gap_spread = min(hand.gap, dice.uniform(0.1, 0.4)), min(hand.gap_spread, 0.1)
    height, top = size * dice.between(1.15, 2.4), dice.uniform(-1, 0.8) * size
    rows = np.arange(top, sheet.height, height).tolist()
    x, filled = dice.uniform(-1.5, 0.8) * size, dice.choice([1, 1, 0.8, 0.5])
    while x < sheet.width:
        longest, has_words = dice.choice([1, 2, 2, 3, 4]), dice.chance(0.12)
        writer = typeface if dice.chance(0.7 if has_words else 0.05) else hand
        width = size * (longest * (0.65 * hand.width + hand.gap) + dice.uniform(0.7, 2.4))
        for y in rows:
            sheet.add_box(complex(x, y), complex(width, height))
            text = texts.word(dice) if has_words else texts.number(dice, longest)
            characters = writer.write(text)
            while len(text) > 1 + 2 * has_words and _width(characters) > width - 0.1 * size:
                characters = writer.write(text := text[:-1])
            if dice.chance(filled) and _width(characters) < width and any(map(str.isalnum, text)):
                characters = hand.strike_out(characters) if dice.chance(0.03) else characters
                where = complex(dice.betavariate(3, 3), dice.gauss(0.55, 0.3))
                sheet.put_inside(characters, complex(x, y), complex(width, height), where)
        x += width


def boxes(sheet: Sheet, hand: Hand, _: Hand) -> None:
    """Rows of joined boxes, or combs, with one digit in each."""
    dice, size = hand.dice, hand.size
    hand.width, hand.slant = min(hand.width, 1.1), min(hand.slant, 0.25)
    box, is_comb = size * complex(dice.uniform(0.95, 1.6), dice.uniform(1.25, 1.9)), dice.chance(0.2)
    first = dice.uniform(0, max(0, min(size, sheet.height - box.imag)))
    for y in np.arange(first, sheet.height - size, box.imag + size * dice.uniform(0.5, 1.5)).tolist():
        start, count = dice.uniform(-1, 1.5) * size, dice.randint(3, 9)
        digits = [hand.write(dice.choice("0123456789"))[0] for _ in range(count - dice.choice([0, 0, 1, 2]))]
        for left, right in pairwise(digits):
            left.joins_right = right.joins_left = True
        for place in range(count):
            corner = complex(start + place * box.real, y)
            sheet.add_box(corner + 0.65j * box.imag * is_comb, box - 0.65j * box.imag * is_comb)
            if is_comb:
                del sheet.rules[-4]
            if place < len(digits):
                sheet.put_inside([digits[place]], corner, box, 0.5 + 0.5j + dice.shift(0.2))


def distant(sheet: Sheet, hand: Hand, typeface: Hand) -> None:
    """Columns or paragraphs of small writing. From afar a few words will do, over and over."""
    dice, size = hand.dice, hand.size
    words, longest, is_ruled = dice.choice([0, 0, 0.2, 1]), dice.randint(1, 7), dice.chance(0.3)
    writer = typeface if dice.chance(0.1 + words / 2) else hand
    samples = [writer.write(texts.word(dice) if dice.chance(words) else texts.number(dice, longest)) for _ in range(5)]
    clouds = [np.concatenate([one.points for one in sample])[:: max(1, int(20 / size))] for sample in samples]
    cell = complex(np.median(list(map(_width, samples))) + size * dice.between(0.7, 6), size * dice.between(1.2, 3))
    counts = [
        max(1, int(room / step * min(1, dice.uniform(0, 1.3))))
        for room, step in ((sheet.width, cell.real), (sheet.height, cell.imag))
    ]
    spare = complex(sheet.width - counts[0] * cell.real, sheet.height - counts[1] * cell.imag)
    corner = complex(spare.real * dice.random(), spare.imag * dice.random())
    across, down = (
        np.arange(count + 1) * step for count, step in zip(counts, (cell.real, 1j * cell.imag), strict=True)
    )
    places = (corner + across[:-1] + down[1:, None] + 0.3 * size * (1 - 1j)).ravel()
    chosen = dice.arrays.integers(len(clouds) + dice.choice([0, 0, 2]), size=len(places))
    points = np.concatenate([(places[chosen == at, None] + cloud).ravel() for at, cloud in enumerate(clouds)])
    sheet.characters.append(Character(points, None, size, writer.printed))
    if is_ruled:
        sheet.rules += [(corner + x, corner + x + down[-1]) for x in across.tolist()]
        sheet.rules += [(corner + y, corner + y + across[-1]) for y in down.tolist()]


def _put_alone(sheet: Sheet, hand: Hand, characters: list[Character]) -> None:
    dice = hand.dice
    where = complex(dice.betavariate(2, 2), dice.betavariate(2, 2))
    sheet.put_inside(characters, 0, complex(sheet.width, sheet.height), where)
    low, high = _bounds(characters)
    if dice.chance(0.05):
        margin = hand.size * complex(dice.uniform(0.1, 0.7), dice.uniform(0.1, 0.5))
        sheet.add_box(low - margin, high - low + 2 * margin)
    elif dice.chance(0.07):  # Underlined.
        ends = (complex(x, high.imag + hand.size * dice.uniform(0.05, 0.45)) for x in (low.real - 9, high.real + 9))
        sheet.rules.append((next(ends) - dice.uniform(0, hand.size), next(ends) + dice.uniform(0, hand.size)))


def _fill_line(sheet: Sheet, hand: Hand, typeface: Hand, at: complex, words: float) -> None:
    dice = hand.dice
    while at.real < sheet.width - hand.size / 2:
        is_word = dice.chance(words)
        writer = typeface if dice.chance(0.5 if is_word else 0.03) else hand
        characters = writer.write(texts.word(dice) if is_word else texts.number(dice, 4))
        if not writer.printed and dice.chance(0.025):
            characters = hand.strike_out(characters)
        low, high = _bounds(characters)
        sheet.put(characters, at - low.real + 1j * dice.gauss(0, 0.05 * hand.size))
        at += (high - low).real + (hand.size * dice.uniform(0.45, 0.9) if is_word and words > 0.4 else hand.space())


def _bounds(characters: list[Character]) -> tuple[complex, complex]:
    points: Array = np.concatenate([character.points for character in characters])
    return complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())


def _width(characters: list[Character]) -> float:
    low, high = _bounds(characters)
    return (high - low).real
