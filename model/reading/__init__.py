"""From strokes or a picture to marks, from marks to numbers, and from numbers to rows and columns."""
