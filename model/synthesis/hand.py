"""One writer, or one typeface: it turns text into characters on a page."""

from cmath import rect
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.reading.outputs import CLASSES, EQUALS, OTHER
from digitlab.model.synthesis.dice import Dice
from digitlab.model.synthesis.glyphs import DOODLE, LETTER, Stock
from digitlab.model.synthesis.texts import UNMISTAKABLE

ALONG = np.linspace(0, 1, 80, dtype=np.float32)


@dataclass(eq=False)
class Character:
    """`points` are x + iy in pixels, and `size` is the height of its writer's digits.

    Without a `name` it is nothing to find: a line that joins digits or strikes them out.
    """

    points: Array
    name: str | None
    size: float
    printed: bool = False
    joins_left: bool = False
    joins_right: bool = False


class Hand:
    """Gaps and widths are shares of `size`."""

    def __init__(self, dice: Dice, stock: Stock, size: float, *, printed: bool = False) -> None:
        self.dice, self.stock, self.size, self.printed = dice, stock, size, printed
        self.font = dice.choice(stock.fonts)
        self.slant = dice.gauss(0.04, 0.13) + dice.chance(0.2) * dice.uniform(0.1, 0.55)
        self.width = min(max(dice.lognormvariate(0.06, 0.26), 0.55), 2.2)
        self.unrest = dice.uniform(0.3, 1.5)
        self.gap = dice.uniform(
            *dice.choices([(-0.15, 0.12), (0.08, 0.35), (0.3, 0.6), (0.6, 0.9)], (28, 46, 21, 5))[0]
        )
        self.gap_spread = dice.uniform(0.02, 0.1) if dice.chance(0.65) else dice.uniform(0.1, 0.25)
        self.zero_size = dice.uniform(0.38, 0.85) if dice.chance(0.28) else 1.0
        self.joins = dice.uniform(0.3, 1) * dice.chance(0.25)
        self.runs_through = dice.chance(0.35)  # From one 0 to the next, not along their tops.
        # A writer keeps to one kind of 1. Beside a 1 with an upstroke, a bar is a slash.
        self.one = dice.choices((self._bar, self._one_with_upstroke, lambda: self._any("1")), (24, 14, 62))[0]()
        self.least_width = dice.uniform(0.25, 0.7) * dice.chance(0.7 if printed else 0.35)  # A 1 takes room too.
        self.habits: dict[str, Array] | None = {} if dice.chance(0.3) else None
        if printed:
            self.slant, self.width, self.gap = 0.2 * dice.chance(0.1), dice.uniform(0.85, 1.1), dice.uniform(0.06, 0.22)

    def space(self) -> float:
        """Return a gap between two numbers, in pixels."""
        least = 0.5 if self.printed else max(0.7, 0.35 + 1.7 * self.gap + 1.5 * self.gap_spread)
        return self.size * (least + 0.4 * self.least_width + self.dice.expovariate(1.8))

    def write(self, text: str) -> list[Character]:
        """Return the characters of a word or number that starts at 0."""
        dice, characters, x = self.dice, list[Character](), 0.0
        is_word = text[0].isalpha()
        drift = 0.0 if self.printed else dice.gauss(0, 0.03 * self.unrest)
        for index, character in enumerate(text):
            glyph = self.font.printed[character] if self.printed else self._glyph(character)
            if 0 < index == len(text) - 1 and character == "-" and not self.printed:
                glyph = self._closing_dash()
            if index:
                x += self._gap(text[index - 1 : index + 1], is_word)
            spare = max(0, self.least_width - np.ptp(glyph.real) * self.width) / 2 * character.isdigit()
            x += spare - glyph.real.min() * self.width
            across = glyph.real * self.width + x
            points = (across - self.slant * glyph.imag + 1j * (glyph.imag + drift * across)) * self.size
            if index and not (self.printed or is_word or text[index - 1 : index + 1].isdigit()):
                push = self._push_clear(characters[-1].points, points)
                across, points = across + push, points + push * self.size
            name = character if character in CLASSES and not is_word else OTHER
            characters.append(Character(points, name, self.size, self.printed))
            x = across.max() + spare
        for left, right in pairwise(characters):
            left.joins_right = right.joins_left = EQUALS not in (left.name, right.name)
        return characters if self.printed else characters + self._ligatures(characters)

    def write_other(self) -> list[Character]:
        """Return a letter or a doodle."""
        dice = self.dice
        glyph = dice.choice(self.stock.drawn[LETTER if dice.chance(0.75) else DOODLE])
        glyph = self._vary(self.font.written[dice.choice(UNMISTAKABLE)] if dice.chance(0.35) else glyph, 1.0)
        return [Character((glyph - self.slant * glyph.imag) * self.size, OTHER, self.size)]

    def strike_out(self, characters: list[Character]) -> list[Character]:
        """With one line, several, a zigzag or a cross."""
        dice, points = self.dice, np.concatenate([character.points for character in characters])
        left, right = points.real.min() - 0.2 * self.size, points.real.max() + 0.2 * self.size
        corners = [
            complex((left, right)[turn % 2], -self.size * dice.uniform(0.25, 0.75)) + dice.shift(0.1 * self.size)
            for turn in range(dice.choice([2, 2, 2, 3, 4, 6]))
        ]
        lines = list(pairwise(corners))
        if dice.chance(0.2):
            lines = [(left - 1j * self.size, right), (left, right - 1j * self.size)]
        elif dice.chance(0.25):
            places = np.linspace(left, right, int((right - left) / self.size * dice.uniform(3, 8)) + 2)
            lines = list(pairwise(x - 1j * self.size * (at % 2) + dice.shift(2) for at, x in enumerate(places)))
        for character in characters:
            character.name = character.name and OTHER
        return [*characters, *(Character(self._line(*ends, 0.03), None, self.size) for ends in lines)]

    def _gap(self, pair: str, is_word: bool) -> float:
        if self.printed:
            return self.gap * (0.7 if is_word else 1)
        if is_word:
            return min(self.gap, 0.3) * 0.6 + self.dice.gauss(0, 0.03)
        gap = self.dice.gauss(self.gap, self.gap_spread)
        if not pair.isdigit():
            least = 0.05 if "/" in pair or pair[1] == "-" else -0.12
            if "/" not in pair and self.dice.chance(0.2):  # Squeezed in, or added afterwards.
                return self.dice.uniform(least, 0.1)
            return min(max(gap, least), 0.6) + self.dice.expovariate(4 if pair[0] in "-/" or pair[1] == "/" else 14)
        if pair == "00" and self.joins:
            return min(gap, self.dice.uniform(-0.1, 0.25))
        if pair[1] == "1" and np.ptp(self.one.real) > 0.55:  # A long upstroke starts under its neighbour.
            return min(max(gap - self.dice.uniform(0, 0.25), -0.3), 1.1)
        # Digits overlap only where one reaches over the other, and a plain 1 has nothing to reach with.
        return min(max(gap, 0.02 if pair == "11" else -0.12 if "1" in pair else -0.25), 1.1)

    def _push_clear(self, left: Array, right: Array) -> float:
        """Return how far to move on. From a sign that is hidden in a digit's ink, the finder learns to invent signs."""
        room, offsets = self.dice.uniform(0.1, 0.2), (right[::4, None] - left[::4]) / self.size
        level = offsets[np.abs(offsets.imag) < room]
        return float((np.sqrt(room**2 - level.imag**2 + 1e-6) - level.real).max(initial=0))

    def _any(self, digit: str) -> Array:
        dice = self.dice
        source = dice.choices((self.stock.drawn, *self.stock.collected, None), self.stock.shares)[0]
        return dice.choice(source[digit]) if source else dice.choice(self.stock.fonts).written[digit]

    def _bar(self) -> Array:
        return self._line(0, self.dice.gauss(0.02, 0.04) - 1j, 0.01)

    def _one_with_upstroke(self) -> Array:
        """It may start as low as the line, and with a hook."""
        dice = self.dice
        start, top = -1j * dice.uniform(0.05, 0.65), dice.uniform(0.3, 1) / self.width**0.5 - 1j
        strokes = [self._line(start, top, 0.05, 0.06), self._line(top, top.real + dice.gauss(-0.02, 0.07), 0.02)]
        if dice.chance(0.35):
            strokes.append(self._line(start, start + rect(dice.uniform(0.08, 0.28), dice.gauss(-2.7, 0.35)), 0.1, 0.15))
        return np.concatenate(strokes)

    def _glyph(self, character: str) -> Array:
        dice = self.dice
        if character in ".,-+/:=":
            return self._sign(character)
        if not character.isdigit():
            return self._vary(self.font.written[character], 1.0, 0.5)
        if character == "1" and dice.chance(0.9):
            glyph = self.one
        elif self.habits is None:
            glyph = self._any(character)
        else:
            glyph = self.habits.setdefault(character, self._any(character))
        if character != "1" and dice.chance(0.06):  # The pen skips.
            glyph = glyph[np.abs(glyph - dice.choice(glyph)) > dice.uniform(0.05, 0.11)]
        height = (self.zero_size if character == "0" else 1) * dice.lognormvariate(0, 0.1 * self.unrest)
        height *= dice.uniform(1.15, 1.5) if character in "1479" and dice.chance(0.1) else 1
        # A tall 1 stays on the line, where a slash goes through it.
        return self._vary(glyph, height) - 1j * (1 - height) * dice.random() * (character != "1" or height < 1)

    def _vary(self, glyph: Array, height: float, amount: float = 1.0) -> Array:
        """Stretch, turn and bend it a little."""
        dice, unrest = self.dice, self.unrest * amount
        x, y = glyph.real - 0.3, glyph.imag + 0.5
        right = rect(height**0.7 * dice.lognormvariate(0, 0.12 * unrest), dice.gauss(0, 0.08 * unrest))
        down = complex(dice.gauss(0, 0.08 * unrest), height)
        middle = 1j * (dice.gauss(0, 0.06 * unrest) - height / 2)
        twist, bend = dice.shift(0.16 * unrest), dice.shift(0.13 * unrest)
        varied: Array = middle + x * (right + twist * y) + y * (down + bend * y)
        return varied

    def _sign(self, sign: str) -> Array:
        dice = self.dice
        middle = -1j * dice.gauss(0.47, 0.12)
        if sign == ".":
            return self._dot(-1j * (dice.gauss(0.06, 0.09) if dice.chance(0.7) else dice.uniform(0.25, 0.6)))
        if sign == ":":
            apart = 1j * dice.uniform(0.15, 0.32)
            return np.concatenate([self._dot(middle - apart), self._dot(middle + apart + dice.shift(0.04))])
        if sign == ",":
            top = -1j * dice.gauss(0.1, 0.08)
            return self._line(top, top + rect(dice.uniform(0.2, 0.55), dice.gauss(1.9, 0.25)), 0.15)
        if sign == "/":
            top, bottom = dice.uniform(0.95, 1.4), dice.uniform(0, 0.45)
            is_clear_anyway = top + bottom > 1.45 or np.ptp(self.one.real) > 0.35
            lean = dice.uniform(0.05 if is_clear_anyway else 0.25, 0.6) - min(self.slant, 0)
            return self._line(1j * bottom, (top + bottom) * lean / self.width - 1j * top, 0.03)
        half = rect(dice.between(0.17, 0.55) / self.width**0.5, dice.gauss(-0.03, 0.1))
        if sign == "-":
            middle = -1j * dice.uniform(0, 0.8) if dice.chance(0.3) else middle
            return self._line(middle - half, middle + half, 0.07)
        if sign == "=":
            apart, middle = 1j * dice.uniform(0.07, 0.18), -1j * dice.uniform(0.2, 0.9)
            return np.concatenate([self._line(at - half, at + half, 0.05) for at in (middle - apart, middle + apart)])
        arms = (rect(dice.uniform(0.2, 0.42), dice.gauss(angle, 0.1)) for angle in (0, 1.57))
        return np.concatenate([self._line(middle - arm, middle + arm + dice.shift(0.04), 0.04) for arm in arms])

    def _closing_dash(self) -> Array:
        """The dash after an amount is flung, often upwards."""
        half = rect(self.dice.between(0.15, 0.8), -abs(self.dice.gauss(0, 0.4)) % -0.8)
        middle = -1j * self.dice.uniform(0.2, 0.7)
        return self._line(middle - half, middle + half, 0.07)

    def _dot(self, at: complex) -> Array:
        """A tap, a short slip of the pen or a tiny ring."""
        dice = self.dice
        if dice.chance(0.4):
            return self._line(at, at + dice.shift(0.06) + dice.gauss(0, 0.06), 0.3)
        ring: Array = at + dice.between(0.008, 0.06) * np.exp(7j * ALONG[::4])
        return ring

    def _line(self, start: complex, end: complex, bend: float, sag: float = 0) -> Array:
        along = np.linspace(0, 1, 400, dtype=np.float32) if abs(end - start) > 30 else ALONG
        line: Array = start + (end - start) * (along + 4j * self.dice.gauss(sag, bend) * along * (1 - along))
        return line

    def _ligatures(self, characters: list[Character]) -> list[Character]:
        """The pen is not lifted: it runs on from the top of a 0 or 5, through a 0, or from the right of any digit."""
        lines = []
        for left, right in pairwise(characters):
            if f"{left.name}{right.name}".isdigit() and self.dice.chance(self.joins * (1 if left.name == "0" else 0.5)):
                leaves = 1 + (
                    1.5j if left.name in ("0", "5", "8") and self.dice.chance(0.8) else self.dice.choice([0, -1j])
                )
                start = left.points[(left.points * leaves).real.argmax()]
                end = right.points[(right.points * (-1 + self.dice.uniform(0.5, 3) * 1j)).real.argmax()]
                if left.name == "0" and self.runs_through:
                    start = left.points[(left.points * (-1 + self.dice.uniform(0, 2) * 1j)).real.argmax()]
                    end = right.points[(right.points * (-1 + self.dice.uniform(0, 1) * 1j)).real.argmax()]
                sag = 0.15 if left.name == "0" and self.runs_through else 0
                lines.append(Character(self._line(start, end, 0.12, sag), None, self.size))
        if characters[-1].name == "0" and len(characters) > 1 and self.dice.chance(self.joins):  # And flies off.
            start = characters[-1].points[(characters[-1].points * (1 + 3j)).real.argmax()]
            way = rect(self.size * self.dice.uniform(0.25, 0.7), self.dice.gauss(-0.3, 0.25))
            lines.append(Character(self._line(start, start + way, 0.12), None, self.size))
        return lines
