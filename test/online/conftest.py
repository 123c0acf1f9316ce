"""Every test here judges the files by amcheck."""

import pytest


@pytest.fixture(autouse=True)
def amcheck(require):
    require("amcheck")
