#!/usr/bin/python3 -I
"""Blurs the faces in a JPEG or PNG photograph. See docs/storlets.md for what it can miss."""

import importlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Image = Any  # NumPy's array: neither it nor OpenCV need be there for type checking
Box = tuple[float, float, float]  # a square's centre, and its side

INSTALL = "install python3-opencv and opencv-data on the hub's machine"
CASCADES = [Path(root, "share/opencv4/haarcascades") for root in ("/usr", "/usr/local")]
FORMATS = {b"\xff\xd8\xff": "jpeg", b"\x89PNG\r\n\x1a\n": "png"}
JPEG_SCAN, JPEG_END = b"\xff\xda", b"\xff\xd9"
PIXELS_MAX = 120_000_000
SIDE_MAX = 2048  # of the result, all of which is searched
TURNED_SIDE_MAX = 1024  # of the copies in which faces that are not upright are looked for
TURNS = range(30, 360, 30)
TURNED_VOTES = 5  # more than for upright faces, or so many searches would blur much else
MARGIN = 1.6  # the detector's square leaves out hair, ears and chin
CELLS = 4  # across a face: all that is kept of it is their mean colours
ROUNDS_MAX = 8

os.environ["OPENCV_IO_MAX_IMAGE_PIXELS"] = str(PIXELS_MAX)
try:
    cv2: Any = importlib.import_module("cv2")
    numpy: Any = importlib.import_module("numpy")
except ImportError as error:
    sys.exit(f"it needs OpenCV: {INSTALL} ({error})")


def load_cascade(name: str) -> Any:
    for directory in CASCADES:
        if (path := directory / f"haarcascade_{name}.xml").exists():
            return cv2.CascadeClassifier(str(path))
    sys.exit(f"it needs OpenCV's cascades: {INSTALL}")


def detect(cascade: Any, grey: Image, votes: int = 3) -> list[Box]:
    found = cascade.detectMultiScale(grey, scaleFactor=1.1, minNeighbors=votes)
    return [(x + side / 2, y + side / 2, side) for x, y, side, _ in found]


def shrink(image: Image, side_max: int) -> Image:
    height, width = image.shape[:2]
    scale = min(1, side_max / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


class Detector:
    def __init__(self) -> None:
        self.frontal = load_cascade("frontalface_default")
        self.tolerant = load_cascade("frontalface_alt2")  # of a tilt, and surer of what it finds
        self.profile = load_cascade("profileface")

    def upright(self, image: Image) -> Iterator[Box]:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        for cascade in (self.frontal, self.tolerant, self.profile):
            yield from detect(cascade, grey)
        # That cascade knows only one side of the head.
        for x, y, side in detect(self.profile, cv2.flip(grey, 1)):
            yield grey.shape[1] - x, y, side

    def turned(self, image: Image, degrees: int) -> Iterator[Box]:
        grey = cv2.cvtColor(shrink(image, TURNED_SIDE_MAX), cv2.COLOR_BGR2GRAY)
        scale = max(image.shape[:2]) / max(grey.shape)
        height, width = grey.shape
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        room = abs(turn[:, :2]) @ (width, height)
        turn[:, 2] += (room - (width, height)) / 2
        back = cv2.invertAffineTransform(turn)
        copy = cv2.warpAffine(grey, turn, tuple(map(math.ceil, room)))
        for x, y, side in detect(self.tolerant, copy, TURNED_VOTES):
            x, y = back @ (x, y, 1)
            yield x * scale, y * scale, side * scale


def blur(image: Image, box: Box) -> None:
    """A Gaussian blur can be partly undone. What this throws away cannot be had back."""
    x, y, side = box
    reach = side * MARGIN / 2
    top, left = max(0, int(y - reach)), max(0, int(x - reach))
    region = image[top : max(0, int(y + reach)), left : max(0, int(x + reach))]
    if region.size:
        means = cv2.resize(region, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        region[:] = cv2.resize(means, region.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def decode(data: bytes) -> Image:
    """Turned as its EXIF says. Only the pixels are kept, so no thumbnail is."""
    try:
        image = cv2.imdecode(numpy.frombuffer(data, numpy.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        sys.exit(f"the picture is damaged, or has more than {PIXELS_MAX:,} pixels")
    return image


def is_cut_short(jpeg: bytes) -> bool:
    """The decoder would make up the rest. Segments are skipped, as a thumbnail has an end too."""
    at = 2
    while jpeg[at : at + 1] == b"\xff" and jpeg[at : at + 2] != JPEG_SCAN:
        is_padding = jpeg[at + 1 : at + 2] == b"\xff"
        at += 1 if is_padding else 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
    return jpeg.find(JPEG_END, at) < 0


def format_of(data: bytes) -> str:
    name = next((name for start, name in FORMATS.items() if data.startswith(start)), None)
    if not name:
        sys.exit("it is not a JPEG or PNG picture")
    if name == "jpeg" and is_cut_short(data):
        sys.exit("the picture is damaged: its end is missing")
    return name


def main() -> None:
    cv2.setNumThreads(0)
    detector = Detector()
    data = sys.stdin.buffer.read()
    name = format_of(data)
    image = shrink(decode(data), SIDE_MAX)
    boxes = list(detector.upright(image))
    boxes += [box for degrees in TURNS for box in detector.turned(image, degrees)]
    for _ in range(ROUNDS_MAX):
        for box in boxes:
            blur(image, box)
        # Judged as the reader will get it, for compression changes what a detector finds.
        result = cv2.imencode(f".{name}", image)[1].tobytes()
        boxes = list(detector.upright(decode(result)))
        if not boxes:
            sys.stdout.buffer.write(result)
            os.write(3, f"type image/{name}\n".encode())
            return
    sys.exit(f"a face is still found after {ROUNDS_MAX} rounds of blurring")


if __name__ == "__main__":
    main()
