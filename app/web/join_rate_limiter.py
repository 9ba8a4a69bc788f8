"""Exponential backoff against brute-forcing the class code."""

import re
import secrets
from math import ceil
from time import monotonic

from fastapi import HTTPException

from digitlab.app.errors import ForbiddenError

FREE_ATTEMPTS, MAX_BACKOFF_SECONDS, EXPIRY_SECONDS = 3, 30, 600


class JoinRateLimiter:
    def __init__(self) -> None:
        self._failures: dict[str, tuple[int, float]] = {}  # By IP address: their count, and the time of the latest.

    def verify_code(self, ip_address: str, code: str, expected_code: str) -> None:
        """During a backoff the correct code is rejected too, or the response would reveal it."""
        now = monotonic()
        self._failures = {key: entry for key, entry in self._failures.items() if now - entry[1] < EXPIRY_SECONDS}
        failure_count, failure_time = self._failures.get(ip_address, (0, now))
        delay = ceil(failure_time + min(2 ** (failure_count - FREE_ATTEMPTS + 1), MAX_BACKOFF_SECONDS) - now)
        if failure_count >= FREE_ATTEMPTS and delay > 0:
            raise HTTPException(429, f"Too many wrong codes. Try again in {delay} s.", {"Retry-After": str(delay)})
        normalized_code = re.sub(r"[\s-]", "", code).upper()
        if not secrets.compare_digest(normalized_code.encode(errors="replace"), expected_code.encode()):
            self._failures[ip_address] = failure_count + 1, now
            raise ForbiddenError("that is not the code on the teacher's screen.", field="code")
