"""Arrays, and what makes a model faulty."""

import math


class Refusal(Exception):
    """The model is faulty."""


class Array(list):
    """A list with indices of its own: a range, or symbols."""

    def __init__(self, entries, keys):
        super().__init__(entries)
        self.keys = list(keys)


def mapped(function, nested):
    if not isinstance(nested, Array):
        return function(nested)
    return Array([mapped(function, each) for each in nested], nested.keys)


def leaves(nested):
    return [x for each in nested for x in leaves(each)] if isinstance(nested, list) else [nested]


def paired(targets, values):
    """Each element of an array with its value."""
    if not isinstance(targets, Array):
        return [(targets, values)]
    require(len(targets) == len(values), "wrong length")
    return [pair for each in zip(targets, values, strict=True) for pair in paired(*each)]


def require(condition, why):
    if not condition:
        raise Refusal(why)


def checked(function, *arguments):
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError) as error:
        raise Refusal(str(error)) from None
    require(not isinstance(result, complex) and result == result, "not a number")
    require(not isinstance(result, int) or -(2**63) <= result < 2**63, "overflow")
    return result


def whole(number):
    require(math.isfinite(number) and number == int(number), "not whole")
    return checked(int, number)


def look_up(items, key):
    keys = getattr(items, "keys", range(len(items)))
    if not isinstance(key, str):
        key = whole(key)
        keys = range(len(items)) if keys and isinstance(keys[0], str) else keys
    require(key in keys, "bad index")
    return items[keys.index(key)]
