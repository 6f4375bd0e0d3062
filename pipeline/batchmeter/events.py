"""What usage, alert and rejected events have in common."""

from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

VERSION = 1


class Event(Struct, tag_field="type", gc=False):
    """A subclass's tag and fields are what is published, so they are part of the contract."""

    version: int
    id: str

    @classmethod
    def type(cls) -> str:
        return str(cls.__struct_config__.tag)


Published = dict[str, Any]
"""An event as its readers have it."""

_encoder = msgspec.json.Encoder()
as_json, as_json_lines = _encoder.encode, _encoder.encode_lines
_pack = msgspec.msgpack.Encoder().encode
_FRESH = blake2b(digest_size=16)


def as_published(event: Event) -> Published:
    """It shares nothing with the engine's state."""
    published: Published = msgspec.to_builtins(event)
    return published


def digest(*facts: object) -> str:
    """An id that follows from the facts alone, so that a repeated event repeats its id."""
    hasher = _FRESH.copy()
    hasher.update(_pack(facts))
    return hasher.hexdigest()
