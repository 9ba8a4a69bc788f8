"""Class names. A model's `classes` are the ten digits in order, followed by any non-digit classes."""

DIGIT_COUNT = 10
DIGIT_CLASSES = tuple(map(str, range(DIGIT_COUNT)))
NO_DIGIT, SEVERAL_DIGITS = "no digit", "several digits"
# The classes for which the augmentation `handwriting` generates examples.
HANDWRITING_CLASSES = (*DIGIT_CLASSES, NO_DIGIT, SEVERAL_DIGITS)
