"""Long loops say how far they are, at the level DEBUG. The command line shows a few of those lines."""

import logging
from collections.abc import Iterable, Iterator

log = logging.getLogger(__name__)


def counted[Item](items: Iterable[Item], what: str, total: int | None = None) -> Iterator[Item]:
    for number, item in enumerate(items, 1):
        if number > 1:
            log.debug("%s %d%s", what, number, f" of {total}" if total else "")
        yield item
