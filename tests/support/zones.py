"""Puts the user in a time zone."""

import os
import time
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def in_zone(name):
    try:
        with patch.dict(os.environ, TZ=name):
            time.tzset()
            yield
    finally:
        time.tzset()
