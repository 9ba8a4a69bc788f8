"""What is written in scenes."""

from digitlab.model.synthesis.dice import Dice

VOWELS, CONSONANTS = "aaaeeeeiiioouy", "bccddfgghhjklllmmnnnppqrrrsssttttvwxz"
UNMISTAKABLE = "AEFHKMNRRWXYadehkkmnwx"


def number(dice: Dice, longest: int = 6) -> str:
    """Return a whole number, a decimal, an amount, a date, a time or a sum."""

    def digits(fewest: int, most: int) -> str:
        return "".join(dice.choices("0011234567890123456789", k=dice.randint(fewest, max(fewest, most))))

    kind = dice.choices(("whole", "round", "decimal", "amount", "parts", "unit"), (40, 8, 21, 9, 19, 3))[0]
    if kind == "round":
        text = digits(1, 2) + "0" * dice.randint(1, 3)
    elif kind == "decimal":
        text = digits(int(dice.chance(0.96)), longest // 2) + dice.choice("..,") + digits(1, longest // 2)
    elif kind == "amount":
        text = digits(1, 3) + dice.choice([".", ".", ",", ""]) + dice.choice([digits(3, 3), digits(1, 1) + "00", "000"])
        return text + dice.choice(["", "", ".", ".-", "-", "=", "=", ".="])
    elif kind == "parts":
        text = dice.choice("////////::::::--+.=").join(digits(1, 3) for _ in range(dice.choice([2, 2, 3])))
    elif kind == "unit":
        return dice.choice(
            [f"{digits(1, 3)}{dice.choice(['%', 'kg', 'm', 'cm', '=', 'h'])}", dice.choice("$#") + digits(1, 3)]
        )
    else:
        text = digits(1 + dice.chance(0.7), longest)
    return dice.choices(["", "-", "+"], (83, 14, 3))[0] + text


def word(dice: Dice) -> str:
    """A letter that looks like a digit is never alone."""
    if dice.chance(0.12):
        return dice.choice(UNMISTAKABLE)
    letters, vowel = [], dice.chance(0.3)
    for _ in range(dice.randint(2, 8)):
        letters.append(dice.choice(VOWELS if vowel else CONSONANTS))
        vowel ^= dice.chance(0.8)
    if len(letters) < 4:
        letters[dice.randrange(len(letters))] = dice.choice("aehkmnrw")
    return dice.choices((str.lower, str.capitalize, str.upper), (4, 4, 2))[0]("".join(letters)) + ":" * dice.chance(
        0.05
    )
