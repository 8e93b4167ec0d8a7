#!/usr/bin/env python3
"""Writes this folder's pictures with other programs' encoders. Needs numpy, pillow, tifffile and imagecodecs.

half.exr and layers.exr were rendered with Blender 4.5 instead.
"""

import os

import numpy as np
from PIL import Image
from tifffile import imwrite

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
