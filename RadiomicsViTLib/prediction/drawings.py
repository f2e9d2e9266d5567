"""The pictures of a case report, as SVG made with NumPy alone, since Slicer ships no plotting library."""

import base64
import html
import struct
import zlib

import numpy as np

from ..arrays import Array, Bools
from ..imaging.regions import Lesion
from .explanation import Explanation
from .result import Prediction

UP, DOWN, OUTLINE = "#0072b2", "#d55e00", "#f0e442"  # of the Okabe-Ito palette, which is safe for colour blindness
_LONGEST_SIDE = 320
_MOST_BARS = 10


def slice_picture(lesion: Lesion, stored_index: int) -> str:
    """One slice around the lesion, in its true proportions, with the outline."""
    index = (stored_index - lesion.first_slice) * lesion.slice_step
    room = max(max(part.stop - part.start for part in lesion.box[1:]) // 5, 4)
    _, *window = lesion.image.geometry.clip(tuple(slice(part.start - room, part.stop + room) for part in lesion.box))
    values = lesion.image.array[index][tuple(window)]
    padding = [(box.start - own.start, own.stop - box.stop) for box, own in zip(lesion.box[1:], window, strict=True)]
    mask = np.pad(lesion.mask[index - lesion.box[0].start], padding)
    step = -(-max(values.shape) // _LONGEST_SIDE)
    values, mask = values[::step, ::step].astype(np.float64), mask[::step, ::step]
    low, high = np.quantile(finite, [0.005, 0.995]) if (finite := values[np.isfinite(values)]).size else (0, 1)
    grey = np.nan_to_num(255 * (values - low) / (high - low or 1)).clip(0, 255).astype(np.uint8)
    (rows, columns), (size_x, size_y, _) = grey.shape, lesion.image.geometry.spacing
    return (
        f'<svg viewBox="0 0 {columns} {rows * size_y / size_x:.2f}" role="img" aria-label="Slice with outline">'
        f'<g transform="scale(1 {size_y / size_x:.4f})">'
        f'<image width="{columns}" height="{rows}" href="data:image/png;base64,{_png(grey)}"/>'
        f'<path d="{_edges(mask)}" stroke="{OUTLINE}" stroke-linecap="square" vector-effect="non-scaling-stroke"/>'
        "</g></svg>"
    )


def profile_plot(prediction: Prediction) -> str:
    """Each slice's probability against its index, with the mean and its range."""
    left, right, top, bottom = 38, 330, 10, 150
    indices = prediction.slice_indices
    first, last = int(indices.min()), int(indices.max())
    x = left + 6 + (right - left - 12) * ((indices - first) / (last - first) if last > first else 0.5 + 0 * indices)

    def y(probability: float) -> float:
        return round(bottom - (bottom - top) * probability, 1)

    parts = []
    for level in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{left} {y(level)}H{right}" stroke="#ddd"/>')
        parts.append(f'<text x="{left - 4}" y="{y(level) + 3}" text-anchor="end">{level:.0%}</text>')
    if prediction.probability_range:
        low, high = map(y, prediction.probability_range)
        parts.append(f'<path d="M{left} {low}H{right}V{high}H{left}Z" fill="{UP}" opacity=".12"/>')
    parts.append(f'<path d="M{left} {y(prediction.probability)}H{right}" stroke="#222" stroke-dasharray="4 3"/>')
    parts += [
        f'<circle cx="{across:.1f}" cy="{y(probability)}" r="2" fill="{UP}"/>'
        for across, probability in zip(x, prediction.slice_probabilities.tolist(), strict=True)
    ]
    labels = {x.min(): first, (left + right) / 2: "slice", x.max(): last}
    parts += [f'<text x="{at:.1f}" y="{bottom + 14}" text-anchor="middle">{text}</text>' for at, text in labels.items()]
    return f'<svg viewBox="0 0 340 170" role="img" aria-label="Probability by slice">{"".join(parts)}</svg>'


def contribution_bars(explanation: Explanation) -> str:
    """A bar for each token, in percentage points. The smallest are summed."""
    pushes = list(explanation.contributions.items())
    if len(pushes) > _MOST_BARS:
        rest = pushes[_MOST_BARS - 1 :]
        pushes[_MOST_BARS - 1 :] = [(f"{len(rest)} other tokens", sum(push for _, push in rest))]
    zero, scale = 240, 60 / max([0.01, *(abs(push) for _, push in pushes)])
    parts = [f'<path d="M{zero} 0V{16 * len(pushes)}" stroke="#999"/>']
    for row, (token, push) in enumerate(pushes):
        top = 16 * row + 3
        parts += [
            f'<text x="170" y="{top + 9}" text-anchor="end">{html.escape(token[:34])}</text>',
            f'<path d="M{zero} {top}h{push * scale:.1f}v10H{zero}Z" fill="{UP if push > 0 else DOWN}"/>',
            f'<text x="338" y="{top + 9}" text-anchor="end">{100 * push:+.1f}</text>',
        ]
    return f'<svg viewBox="0 0 340 {16 * len(pushes) + 2}" role="img" aria-label="Contributions">{"".join(parts)}</svg>'


def _edges(mask: Bools) -> str:
    """SVG path data for the pixel sides between the region and its outside."""
    level = np.argwhere(np.diff(mask, axis=0, prepend=False, append=False))
    upright = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False))
    return "".join([*(f"M{x} {y}h1" for y, x in level.tolist()), *(f"M{x} {y}v1" for y, x in upright.tolist())])


def _png(grey: Array) -> str:
    """An 8-bit grey PNG in base 64. SimpleITK could only write it to disk, where a patient's pixels would linger."""
    header = struct.pack(">IIBBBBB", grey.shape[1], grey.shape[0], 8, 0, 0, 0, 0)
    rows = zlib.compress(np.pad(grey, ((0, 0), (1, 0))).tobytes())  # a leading 0 means that the row has no filter
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    body = b"".join(struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()
