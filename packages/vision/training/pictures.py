"""Generates the upscaler's training pictures: no photograph is used.

Heaps of overlapping shapes whose sizes follow a power law ("dead leaves") have the edge statistics of photographs.
Pages of random words stand for screenshots and scans.
"""

import io
import random
import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

SIDE = 256
Color = tuple[int, int, int]


def find_fonts(folder: Path) -> list[Path]:
    fonts = sorted(path for path in folder.rglob("*.tt[fc]") if "Math" not in path.name)
    if not fonts:
        raise SystemExit(f"{folder} holds no TrueType font")
    return fonts


def tinted(level: float, saturation: float) -> Color:
    red, green, blue = (int(np.clip(level + random.gauss(0, saturation), 0, 255)) for _ in range(3))
    return red, green, blue


def cloud(side: int, cells: int) -> np.ndarray:
    """Smooth noise with a deviation of about 1."""
    grid = Image.fromarray(np.random.randn(cells, cells).astype(np.float32))
    return np.asarray(grid.resize((side, side), Image.BICUBIC))[..., None]


def to_picture(levels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.clip(levels + 0.5, 0, 255).astype(np.uint8))


def draw_leaf(draw: ImageDraw.ImageDraw, centre: np.ndarray, radius: float, color: Color) -> None:
    kind = random.random()
    turns = np.linspace(0, 2 * np.pi, 48 if kind < 0.6 else random.randint(4, 6)) + random.random()
    flatness = random.choice([1, random.uniform(0.2, 1), random.uniform(0.02, 0.2)])
    wobble = 1 + random.uniform(0, 0.2) * np.sin(turns * random.randint(2, 6))
    tilt = np.exp(1j * random.choice([0, np.pi / 2, *np.random.uniform(0, np.pi, 6)]))
    outline = radius * wobble * (np.cos(turns) + 1j * flatness * np.sin(turns)) * tilt
    points = [(centre[0] + point.real, centre[1] + point.imag) for point in outline]
    if kind < 0.12:
        draw.line(points[: random.randint(8, 40)], fill=color, width=random.randint(1, 7))
    else:
        draw.polygon(points, fill=color)


def leaves() -> Image.Image:
    side = 3 * SIDE
    saturation = random.uniform(2, 45)
    palette = [tinted(random.uniform(0, 255), saturation) for _ in range(random.randint(3, 12))]
    picture = Image.new("RGB", (side, side), palette[0])
    draw = ImageDraw.Draw(picture)
    smallest = random.choice([4, 8, 14, 24])
    for _ in range(int(9000 / smallest)):
        shade = random.gauss(0, 18)
        red, green, blue = (int(np.clip(level + shade, 0, 255)) for level in random.choice(palette))
        radius = min(side / 2, smallest / random.uniform(1e-4, 1) ** 0.6)
        draw_leaf(draw, np.random.uniform(0, side, 2), radius, (red, green, blue))
    picture = picture.filter(ImageFilter.GaussianBlur(random.choice([0, 0.7, 1.2, 1.8])))
    picture = picture.resize((SIDE, SIDE), random.choice([Image.BOX, Image.BICUBIC, Image.LANCZOS]))

    # Depth of field, light and surface texture.
    sharp = np.asarray(picture, np.float32)
    blurred = np.asarray(picture.filter(ImageFilter.GaussianBlur(random.uniform(0.6, 2.5))), np.float32)
    levels = sharp + (blurred - sharp) * np.clip(cloud(SIDE, 4), 0, 1)
    texture = sum(cloud(SIDE, cells) * cells**-0.6 for cells in (6, 16, 40, 90, 200))
    return to_picture(levels * (1 + random.uniform(0, 0.5) * texture))


def random_word() -> str:
    signs = random.choices(
        ["etaoinshrdlu" * 2 + string.ascii_lowercase, string.ascii_uppercase, string.digits + string.punctuation],
        [8, 1, 1],
    )[0]
    return "".join(random.choices(signs, k=random.randint(1, 9)))


def page(fonts: list[Path]) -> Image.Image:
    is_scan = random.random() < 0.5
    zoom = 3 if is_scan else 1
    side = zoom * SIDE
    saturation = random.choice([0, 0, 10, 50, 50])
    paper, ink = random.choice([255, random.uniform(130, 255)]), random.choice([0, random.uniform(0, 80)])
    if random.random() < 0.3:
        paper, ink = ink, paper
    picture = Image.new("RGB", (side, side), tinted(paper, saturation))
    draw = ImageDraw.Draw(picture)
    top = 0.0
    while top < side:
        size = zoom * 10 * 4.5 ** (random.random() ** 1.5)
        font = ImageFont.truetype(random.choice(fonts), size)
        draw.text((-5, top), " ".join(random_word() for _ in range(12)), tinted(ink, saturation), font)
        top += size * random.uniform(1.1, 1.6)
    if not is_scan:
        return picture
    picture = picture.rotate(random.gauss(0, 3), Image.BICUBIC, fillcolor=tinted(paper, 0))
    picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 3.3)))
    picture = picture.resize((SIDE, SIDE), random.choice([Image.BOX, Image.LANCZOS]))
    return to_picture(np.asarray(picture, np.float32) * (1 + 0.06 * cloud(SIDE, 3)))


def as_saved(picture: Image.Image) -> Image.Image:
    """Some pictures get a camera's sharpening, noise and compression."""
    if random.random() < 0.25:
        picture = picture.filter(ImageFilter.UnsharpMask(random.uniform(0.7, 1.6), random.randint(30, 120), 0))
    if random.random() < 0.4:
        picture = to_picture(np.asarray(picture, np.float32) + random.uniform(0, 4) * cloud(SIDE, SIDE))
    if random.random() < 0.3:
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=random.randint(35, 97), subsampling=random.choice([0, 2]))
        picture = Image.open(file)
    return picture


def make_pair(fonts: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    """A picture at half size and at full size."""
    large = as_saved(leaves() if random.random() < 0.55 else page(fonts))
    kernel = random.choices([Image.BICUBIC, Image.LANCZOS, Image.BOX], [3, 3, 2])[0]
    return np.asarray(large.resize((SIDE // 2, SIDE // 2), kernel)), np.asarray(large)
