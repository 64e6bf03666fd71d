"""What we refuse to read. Each limit is far above what providers accept."""

MAX_BODY_BYTES = 128 << 20  # before and after decompression
MAX_NESTING = 200
MAX_CONTENT_ENCODINGS = 4


class Unreadable(ValueError):
    """A body that cannot be parsed. The message completes the sentence "the body is ..."."""


def check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Unreadable(f"larger than the limit of {MAX_BODY_BYTES >> 20} MiB")


def too_deep() -> Unreadable:
    return Unreadable(f"nested deeper than the limit of {MAX_NESTING} levels")


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return
        level = [child for container in containers for child in container]
    raise too_deep()
