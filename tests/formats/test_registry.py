from typing import get_args

from tests.formats.internals import FORMATS, Format


def test_the_doors_offer_every_format():
    assert get_args(Format) == tuple(FORMATS)
