"""The server's limits. The decoders of images, strokes and files enforce their own."""

from typing import NamedTuple

MEGABYTE = 2**20
MAX_CONCURRENT_REQUESTS = 1000
MAX_BATCH_INPUTS = 10_000
MAX_BATCH_BYTES = 160 * MEGABYTE
MAX_INPUT_BYTES = 44 * MEGABYTE  # Base64 makes an image a third larger.
MAX_BUFFERED_BYTES, MAX_BUFFERED_BYTES_PER_USER = 300 * MEGABYTE, 200 * MEGABYTE
STALL_TIMEOUT_SECONDS, LOW_MEMORY_STALL_TIMEOUT_SECONDS = 30, 1
MAX_JSON_VALUES = 1_000_000  # Counted before parsing, which makes a value up to forty times larger.
BUSY_MESSAGE = "The server is busy. Try again in a moment."


class BodyLimit(NamedTuple):
    max_bytes: int
    message: str
    is_buffered: bool = True  # Otherwise the body is spooled to a temporary file.


DEFAULT_BODY_LIMIT = BodyLimit(MEGABYTE, "The request is too large: the limit for this call is 1 MB.")
BODY_LIMITS = {
    **dict.fromkeys(
        ("/api/predict", "/api/inspect", "/api/compare", "/api/corrections", "/api/backpropagation"),
        BodyLimit(MAX_INPUT_BYTES, "The request is too large: the limit for an image is 32 MB."),
    ),
    "/api/predict/batch": BodyLimit(
        MAX_BATCH_BYTES, "The request is too large: the limit for a batch is 160 MB. Send it in parts."
    ),
    "/api/homework": BodyLimit(65 * MEGABYTE, "The file is too large: the limit for homework is 64 MB.", False),
    "/api/models": BodyLimit(257 * MEGABYTE, "The file is too large: the limit for weights is 256 MB.", False),
    "/api/datasets": BodyLimit(513 * MEGABYTE, "The file is too large: the limit for a data set is 512 MB.", False),
}
