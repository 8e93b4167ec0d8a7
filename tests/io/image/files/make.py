#!/usr/bin/env python3
"""Writes this folder's pictures with other programs' encoders. Needs numpy, pillow, tifffile, imagecodecs and
heif-enc.

half.exr and layers.exr were rendered with Blender 4.5 instead.
"""

import os
import struct
import subprocess

import numpy as np
from PIL import Image, ImageCms
from PIL.TiffImagePlugin import IFDRational
from tifffile import TiffWriter, imwrite

os.chdir(os.path.dirname(os.path.abspath(__file__)))
y, x = np.indices((18, 20))
rgb = np.dstack([10 * x, 10 * y, 5 * (x + y)]).astype(np.uint8)
depth = 1000 + 20 * y + x
turned = Image.Exif()
turned[0x112] = 6

Image.fromarray(rgb).save("rgb-lzw.tif", compression="tiff_lzw", strip_size=300)
Image.fromarray(rgb).save("rgb-packbits.tif", compression="packbits")
Image.fromarray(rgb).save("rgb-lossless.webp", lossless=True)
imwrite(
    "rgb-planes.tif",
    rgb.transpose(2, 0, 1),
    photometric="rgb",
    planarconfig="separate",
    compression="zlib",
    tile=(16, 16),
)
imwrite("rgb-16.tif", rgb.astype(np.uint16) * 257, byteorder=">", compression="zlib", predictor=True, bigtiff=True)
imwrite("lossy-ycbcr.tif", rgb, compression="jpeg", compressionargs={"level": 95})
Image.fromarray(rgb).save("lossy-turned.webp", quality=95, exif=turned)
Image.fromarray(rgb).save("lossy-turned.jpg", quality=95, exif=turned)
imwrite("rgb-turned.tif", rgb, compression="zlib", extratags=[(0x112, "H", 1, 6)])
imwrite("zstd.tif", rgb, compression="zstd")
imwrite("premultiplied.tif", np.uint8([[[40, 20, 0, 51]]]), photometric="rgb", extrasamples=["assocalpha"])

imwrite("depth-16.tif", np.where(x == 0, 65535, depth).astype(np.uint16), compression="lzw", tile=(16, 16))
imwrite("depth-signed.tif", np.where(x == 0, 32767, depth).astype(np.int16), compression="zlib", rowsperstrip=5)
imwrite("depth-half.tif", np.where(x == 0, 65504, depth).astype(np.float16), compression="zlib")
imwrite(
    "depth-float.tif",
    np.where(x == 0, np.finfo(np.float32).max, depth).astype(np.float32),
    byteorder=">",
    compression="zlib",
)
imwrite("depth-double.tif", np.where(x == 0, np.nan, depth), compression="zlib", predictor=True)
Image.fromarray(np.where(x == 0, np.inf, depth).astype(np.float32)).save("depth.pfm")

Image.fromarray(x > y).save("mask-fax.tif", compression="group4")
imwrite("mask-white-is-zero.tif", np.uint8(x <= y) * 255, photometric="miniswhite", compression="zlib")
labels = Image.fromarray(np.uint8(x > y) * (1 + np.uint8(x > 9)))
labels.putpalette([0, 0, 0, 128, 0, 0, 0, 192, 0])
labels.save("mask-palette.tif", compression="tiff_lzw")
Image.fromarray(np.dstack([rgb, np.uint8(x > y) * 255])).save("mask-alpha.webp")

y, x = np.indices((64, 64)) - 31.5
disc = np.hypot(x, y)[..., None] < 20
for name, color in {"maroon": (128, 0, 0), "blue": (0, 0, 255), "dim": (0, 90, 0), "grey": (128, 128, 128)}.items():
    Image.fromarray(np.uint8(disc * color)).save(f"disc-{name}.jpg")
Image.fromarray(np.uint8(disc * np.where(x[..., None] < 0, (128, 0, 0), (0, 220, 220)))).save("disc-two.jpg")


def icc_profile(gamma, primaries=None):
    """A version 2 display profile: RGB if it has primaries (XYZ under D50, a row each), and otherwise grey."""

    def xyz(values):
        return np.rint(np.multiply(values, 65536)).astype(">i4").tobytes()

    d50, curve = xyz([0.9642, 1, 0.8249]), struct.pack(">4s4xIH2x", b"curv", 1, round(256 * gamma))
    tags = [(b"wtpt", b"XYZ " + bytes(4) + d50)]
    if primaries is None:
        tags.append((b"kTRC", curve))
    for letter, primary in zip((b"r", b"g", b"b"), primaries or [], strict=False):
        tags += [(letter + b"XYZ", b"XYZ " + bytes(4) + xyz(primary)), (letter + b"TRC", curve)]
    table, data = struct.pack(">I", len(tags)), b""
    for name, value in tags:
        table += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(data), len(value))
        data += value
    header = bytearray(128)
    header[0:4], header[8], header[68:80] = struct.pack(">I", 128 + len(table + data)), 2, d50
    header[12:24], header[36:40] = b"mntr" + (b"RGB " if primaries else b"GRAY") + b"XYZ ", b"acsp"
    return bytes(header) + table + data


adobe = [[0.60974, 0.31111, 0.01947], [0.20528, 0.62567, 0.06087], [0.14919, 0.06322, 0.74457]]
patch = Image.new("RGB", (8, 8), (150, 120, 60))
for extension in ("jpg", "png", "webp", "tif"):
    options = {} if extension == "tif" else {"quality": 100, "lossless": True}
    patch.save(f"profile-adobe.{extension}", icc_profile=icc_profile(563 / 256, adobe), **options)
patch.save("profile-srgb.png", icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
patch.save("profile-damaged.jpg", icc_profile=icc_profile(2.2, adobe)[:150], quality=100)
imwrite(
    "profile-grey.tif",
    np.uint8([[[55, 77]]]),
    photometric="minisblack",
    extrasamples=["unassalpha"],
    iccprofile=icc_profile(1),
)
light = (np.array([[[150, 120, 60, 0]]]) / 255) ** (563 / 256) + [0, 0, 0, 0.2]
for name, values in {"16": np.uint16(np.rint(light * 65535)), "float": np.float32(light)}.items():
    imwrite(
        f"profile-linear-{name}.tif",
        values,
        photometric="rgb",
        extrasamples=["unassalpha"],
        iccprofile=icc_profile(1, adobe),
    )

imwrite("rgb-32.tif", rgb.astype(np.uint32) * 0x01010101, photometric="rgb", compression="zlib")
imwrite(
    "rgb-cmyk-16.tif",
    np.dstack([255 - rgb, 0 * depth]).astype(np.uint16) * 257,
    photometric="separated",
    compression="zlib",
)
for name, first in {"page": {"subfiletype": 1}, "unmarked": {}, "subifd": {"subfiletype": 1, "subifds": 1}}.items():
    with TiffWriter(f"rgb-thumbnail-{name}.tif") as tiff:
        tiff.write(rgb[::4, ::4], **first)
        tiff.write(rgb, compression="zlib")


def write_exr(name, channels):
    """One uncompressed pixel of floats."""
    names, box = sorted(channels), bytes(16)
    attributes = {
        "channels chlist": b"".join(name.encode() + struct.pack("<x4i", 2, 0, 1, 1) for name in names) + bytes(1),
        "compression compression": bytes(1),
        "dataWindow box2i": box,
        "displayWindow box2i": box,
        "lineOrder lineOrder": bytes(1),
        "pixelAspectRatio float": struct.pack("<f", 1),
        "screenWindowCenter v2f": bytes(8),
        "screenWindowWidth float": struct.pack("<f", 1),
    }
    file = b"v/1\1\2\0\0\0"
    for key, value in attributes.items():
        file += key.replace(" ", "\0").encode() + struct.pack("<xi", len(value)) + value
    file += struct.pack("<xQii", len(file) + 9, 0, 4 * len(names))
    with open(name, "wb") as out:
        out.write(file + np.float32([channels[name] for name in names]).tobytes())


write_exr("color-rgba.exr", {"R": 0.2, "G": 0.1, "B": 0, "A": 0.2})
write_exr("color-bright.exr", {"R": 3, "G": 1, "B": 0})
write_exr(
    "color-layers.exr",
    {
        f"View.{layer}.{name}": float(layer == "Combined" and name == "G")
        for layer in ("AO", "Combined")
        for name in "RGB"
    },
)

ramp = Image.fromarray(np.tile(4 * np.arange(64, dtype=np.uint8), (48, 1))).convert("RGB")
film, sensor = Image.Exif(), Image.Exif()
film.update({0x10F: "Maker", 0x110: "Phone", 0x112: 6, 0x8769: {0x920A: IFDRational(17, 4), 0xA405: 26}})
sensor[0x8769] = {0x920A: 50.0, 0xA002: 3600, 0xA003: 2700, 0xA20E: 1000.0, 0xA210: 3}
ramp.save("exif-film.jpg", exif=film, quality=95)
ramp.save("exif-sensor.png", exif=sensor)
subprocess.run(["heif-enc", "-q", "90", "exif-film.jpg", "-o", "exif-film.heic"], check=True)

# As Samsung's phones write it: the metadata follows the pixels, and has a rotation that the EXIF data repeats.
with open("exif-film.heic", "rb") as heic:
    plain = heic.read()
start, end = plain.index(b"meta") - 4, plain.index(b"mdat") - 4
meta = bytearray(plain[start:end])
place = meta.index(b"pixi")
meta[place : place + 5] = b"irot\x03"
for item in (0, 2):
    place = meta.index(b"iloc") + 18 + 20 * item
    struct.pack_into(">I", meta, place, struct.unpack_from(">I", meta, place)[0] - len(meta))
with open("exif-rotated.heic", "wb") as rotated:
    rotated.write(plain[:start] + plain[end:] + meta)
