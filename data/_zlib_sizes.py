"""python data/_zlib_sizes.py > data/zlib_sizes.csv

Measures how many bytes zlib makes of an invented server log, at each of 1,575 settings.
The file was made with zlib 1.2.13. Another implementation, such as zlib-ng, gives other sizes.
"""

import csv
import itertools
import random
import sys
import zlib

STRATEGIES = {
    "default": zlib.Z_DEFAULT_STRATEGY,
    "filtered": zlib.Z_FILTERED,
    "fixed": zlib.Z_FIXED,
    "huffman_only": zlib.Z_HUFFMAN_ONLY,
    "rle": zlib.Z_RLE,
}
AXES = {
    "strategy": STRATEGIES,
    "level": range(1, 10),
    "window_bits": range(9, 16),
    "memory_level": (1, 3, 5, 7, 9),
}


def server_log() -> bytes:
    """About 100 kB. A few pages are asked for often and most seldom, so a longer window finds more."""
    draw = random.Random(0).random  # The only method whose numbers Python promises to keep.

    def word() -> str:
        return "".join("etaoinshrdlucmfw"[int(16 * draw() ** 2)] for _ in range(3 + int(7 * draw())))

    pages = [f"/{word()}/{word()}/{word()}" for _ in range(400)]
    lines = []
    for second in range(2500):
        page, status = pages[int(400 * draw() ** 3)], 200 if draw() < 0.9 else 404
        lines.append(f"{second:06} GET {page} {status} {int(900 * draw())}ms\n")
    return "".join(lines).encode()


def compressed_size(text: bytes, strategy: str, level: int, window_bits: int, memory_level: int) -> int:
    compressor = zlib.compressobj(level, zlib.DEFLATED, window_bits, memory_level, STRATEGIES[strategy])
    return len(compressor.compress(text) + compressor.flush())


if __name__ == "__main__":
    log, writer = server_log(), csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*AXES, "bytes"])
    writer.writerows([*cell, compressed_size(log, *cell)] for cell in itertools.product(*AXES.values()))
