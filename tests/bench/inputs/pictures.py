# SPDX-License-Identifier: GPL-2.0
"""Images, drawings and video."""

import random
import struct
import zlib
from pathlib import Path


def write_picture(path: Path, rng: random.Random, side: int) -> None:
    path.write_bytes(b"P6 %d %d 255\n" % (side, side) + rng.randbytes(3 * side * side))


def texture(rng: random.Random, width: int, height: int, channels: int) -> list[bytes]:
    """Rows of pixels that change little from one to the next, as a photograph's do."""
    levels = [128] * channels
    strip = bytearray()
    for _ in range(4 * width):
        levels = [min(255, max(0, level + rng.randint(-9, 9))) for level in levels]
        strip += bytes(levels)
    rows, shift = [], width
    for _ in range(height):
        shift = (shift + rng.randint(-3, 4)) % (3 * width)
        rows.append(bytes(strip[channels * shift:channels * (shift + width)]))
    return rows


def write_photo(path: Path, rng: random.Random, side: int) -> None:
    path.write_bytes(b"P6\n%d %d\n255\n" % (side, side) + b"".join(texture(rng, side, side, 3)))


def write_png(path: Path, rng: random.Random, side: int) -> None:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    pixels = b"".join(b"\0" + row for row in texture(rng, side, side, 3))
    path.write_bytes(b"\x89PNG\r\n\x1a\n"
                     + chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
                     + chunk(b"IDAT" + zlib.compress(pixels, 1)) + chunk(b"IEND"))


def write_video(path: Path, rng: random.Random, frames: int) -> None:
    """A pan over a still picture."""
    width, height = 640, 360
    rows = texture(rng, width + frames, height * 3 // 2 + frames, 1)
    path.write_bytes(b"YUV4MPEG2 W%d H%d F25:1 C420\n" % (width, height) + b"".join(
        b"FRAME\n" + b"".join(row[n:n + width] for row in rows[n:n + height * 3 // 2])
        for n in range(frames)))


def write_drawing(path: Path, rng: random.Random, shapes: int) -> None:
    def shape() -> str:
        curve = " ".join(str(rng.randint(-20, 20)) for _ in range(12))
        return (f'<g transform="translate({rng.randrange(800)} {rng.randrange(800)})">'
                f'<path d="M0 0c{curve}z" style="fill:#{rng.randrange(1 << 24):06x};stroke:black"/>'
                f'<circle r="{rng.randint(1, 5)}" class="dot"/></g>\n')

    path.write_text('<svg xmlns="http://www.w3.org/2000/svg" width="800" height="800">'
                    "<style>.dot { fill: red }</style>\n"
                    + "".join(shape() for _ in range(shapes)) + "</svg>\n")
