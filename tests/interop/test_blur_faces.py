"""The shipped storlet that blurs faces, in a hub, judged by OpenCV's own detector."""

import io
from urllib.parse import quote

import cv2
import numpy
import pytest
import skimage.data
from PIL import Image

from hub import REPOSITORY, Hub

CASCADE = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_default.xml"
PORTRAIT = Image.fromarray(skimage.data.astronaut())
HEAD = PORTRAIT.crop((130, 20, 320, 210))
FACE = (190, 85, 260, 155)  # in the portrait: from the brows to the mouth
ORIENTATION, ARTIST = 0x112, 0x13B


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    directory = tmp_path_factory.mktemp("blur")
    hub = Hub(directory / "data", directory / "output").start()
    hub.run("apply", "-f", REPOSITORY / "storlets")
    hub.succeed("PUT", "/v1/storlets/copy", {"script": "#!/bin/sh\ncat"})
    hub.guest = hub.add_party("guest")
    bucket = {"storlets": ["copy"], "access": {"guest": {"storlet": "blur_faces"}}}
    hub.succeed("PUT", "/v1/buckets/photos", bucket)
    yield hub
    hub.stop()


def encode(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def count_faces(file):
    grey = cv2.cvtColor(cv2.imdecode(numpy.frombuffer(file, "u1"), 1), cv2.COLOR_BGR2GRAY)
    return len(cv2.CascadeClassifier(CASCADE).detectMultiScale(grey))


def get(hub, query="?storlet=blur_faces", **headers):
    return hub.request("GET", f"/v1/objects/photos/a{query}", token=hub.guest, **headers)


def blur(hub, file):
    hub.succeed("PUT", "/v1/objects/photos/a", file)
    reply = get(hub)
    assert reply.status == 200, reply.body
    assert count_faces(reply.body) == 0
    image = Image.open(io.BytesIO(reply.body))
    assert reply.headers["Content-Type"] == Image.MIME[image.format]
    return reply.body, image


def detail(image):
    return cv2.Laplacian(numpy.array(image.convert("L")), cv2.CV_64F).var()


def test_a_limited_party_gets_a_portrait_with_no_face_and_never_the_original(hub):
    original = encode(PORTRAIT.crop((0, 0, 320, 400)))  # time goes by area, and it is read thrice
    assert count_faces(original) == 1
    blurred, image = blur(hub, original)
    assert detail(image.crop(FACE)) < detail(PORTRAIT.crop(FACE)) / 50
    badge = (130, 320, 210, 390)
    assert image.crop(badge).tobytes() == PORTRAIT.crop(badge).tobytes()

    assert get(hub, Range="bytes=0-").body == blurred
    assert get(hub, "?storlet=copy").status == 403
    assert get(hub, "?storlet=blur_faces&strength=0").status == 403
    assert get(hub, "", Range="bytes=1000-1999").body == blurred[1000:2000]
    hub.succeed("PUT", "/v1/storlets/own", {"script": "#!/bin/sh\ncat"}, hub.guest)
    assert get(hub, "?storlet=own").status == 403

    def find(condition, token):
        return hub.succeed("GET", f"/v1/search?q={quote(condition)}", token=token).json["items"]

    assert find("key = 'a'", hub.guest) == [{"bucket": "photos", "key": "a", "meta": {}}]
    by_size = f"_bytes = {len(original)}"
    assert (len(find(by_size, hub.token)), find(by_size, hub.guest)) == (1, [])


def test_exif_turns_it_and_is_dropped_with_its_thumbnail(hub):
    exif = Image.Exif()
    exif.update({ORIENTATION: 6, ARTIST: "A. Photographer"})
    thumbnail = encode(HEAD.resize((64, 64)), "JPEG")
    stored = PORTRAIT.crop((100, 0, 340, 300)).transpose(Image.ROTATE_90)
    original = encode(stored, "JPEG", exif=exif.tobytes() + thumbnail) + thumbnail
    assert count_faces(original) == 1
    blurred, image = blur(hub, original)
    assert (image.format, image.size, dict(image.getexif())) == ("JPEG", (240, 300), {})
    assert blurred.count(b"\xff\xd8\xff") == 1
    assert b"Photographer" not in blurred


@pytest.mark.parametrize("degrees", [45, 90, 250])
def test_a_turned_face_is_blurred(hub, degrees):
    original = HEAD.rotate(degrees, Image.BICUBIC)
    _, image = blur(hub, encode(original))
    middle = (65, 65, 125, 125)
    assert detail(image.crop(middle)) < detail(original.crop(middle)) / 20


def test_several_faces_of_several_sizes_in_a_wide_picture(hub):
    group = Image.new("RGB", (3000, 450), "grey")
    for at, side in enumerate([110, 190, 300, 450]):
        group.paste(HEAD.resize((side, side)), (700 * at, 0))
    original = encode(group, "JPEG")
    assert count_faces(original) >= 4
    assert blur(hub, original)[1].size == (2048, 307)


def test_a_face_in_profile_is_blurred_whichever_way_it_looks(hub):
    original = Image.fromarray(skimage.data.camera()).crop((130, 40, 330, 240))
    face = (85, 85, 125, 145)
    for flip in (lambda image: image, lambda image: image.transpose(Image.FLIP_LEFT_RIGHT)):
        _, image = blur(hub, encode(flip(original)))
        assert detail(flip(image).crop(face)) < detail(original.crop(face)) / 20


@pytest.mark.parametrize(
    "file",
    [b"", encode(HEAD, "TIFF"), encode(HEAD)[:-2000], encode(HEAD, "JPEG")[:-2000]],
    ids=["empty", "tiff", "half a png", "half a jpeg"],
)
def test_what_it_cannot_decode_is_not_passed_on(hub, file):
    hub.succeed("PUT", "/v1/objects/photos/a", file)
    reply = get(hub)
    assert reply.status >= 400
    assert "picture" not in reply.detail
    assert "picture" in hub.request("GET", "/v1/objects/photos/a?storlet=blur_faces").detail
