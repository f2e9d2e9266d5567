"""One prediction as one self-contained HTML page, with only what Slicer ships."""

from collections.abc import Iterable
from html import escape

import numpy as np

from .. import __version__
from ..files import PathLike, atomic_path
from .card import RESEARCH_ONLY
from .drawings import contribution_bars, profile_plot, slice_picture
from .explanation import explain
from .result import OUT_OF_DOMAIN, Prediction, percent

_STYLE = """
@page { size: A4; margin: 12mm }
body { font: 11.5px/1.3 system-ui, sans-serif; color: #222; background: #fff; max-width: 700px; margin: 16px auto;
  padding: 0 8px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 4px 0 } h2 { font-size: 13px; margin: 12px 0 4px; border-bottom: 1px solid #ccc }
p, ul { margin: 4px 0 } ul { padding-left: 18px } .quiet { color: #555 } svg text { font-size: 10px }
.alert { border: 2px solid #d55e00; background: #fdf0e6; padding: 6px 10px; margin: 8px 0 }
.row { display: flex; gap: 16px } .row > * { flex: 1; min-width: 0; margin: 0 }
figure svg { width: 100%; height: 190px; background: #000; display: block } figcaption { text-align: center }
"""


def write_case_report(prediction: Prediction, path: PathLike, *, title: str = "") -> None:
    """Write the page. It names no file and no patient, unless `title` does."""
    with atomic_path(path) as scratch:
        scratch.write_text(case_report(prediction, title=title), encoding="utf-8", errors="replace")


def case_report(prediction: Prediction, *, title: str = "") -> str:
    """The page as text. A prediction that has no explanation gets one here."""
    card = prediction.model.card
    explanation = prediction.explanation or explain(prediction.model, prediction.features.values)
    heading = " · ".join(filter(None, ("RadiomicsViT case report", title, RESEARCH_ONLY)))
    alert = f'<div class="alert"><strong>{OUT_OF_DOMAIN}</strong>{_list(prediction.out_of_domain)}</div>'
    facts = [
        f"Range: {prediction.range_text}." * bool(prediction.range_text),
        *(f"{name[:1].upper()}{name[1:]}: {value}." for name, value in prediction.clinical.items()),
    ]
    standouts = [f"{each.name}: {each.value:.4g} ({each.z:+.1f} SD)" for each in explanation.standouts]
    notes = [warning for warning in prediction.warnings if warning not in prediction.out_of_domain]
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(heading)}</title><style>{_STYLE}</style></head><body>
<p class="quiet">{escape(heading)}</p>
{"" if prediction.in_domain else alert}
<h1>{escape(prediction.sentence)}</h1>
<p>{escape(" ".join(facts))}</p>
{_key_slices(prediction)}
<div class="row">
<section><h2>Probability by slice</h2>{profile_plot(prediction)}
<p class="quiet">The dashed line is the mean, and the band its range.
The slices are no map of disease.</p></section>
<section><h2>What pushed it, in percentage points</h2>{contribution_bars(explanation)}
<p class="quiet">{"Exact" if explanation.exact else "Sampled"} Shapley values,
from {escape(percent(explanation.baseline))} with nothing known. They describe the model, and not causes.</p></section>
</div>
<div class="row">
<section><h2>Features that stand out</h2>{_list(standouts or ["None."])}</section>
<section><h2>Notes</h2>{_list(notes or ["None."])}</section>
</div>
<h2>The model: {escape(card.name)}</h2>
<p>{escape(card.intended_input)}</p>
<p>{escape(card.performance)}</p>
{_list(card.limits)}
<p class="quiet">RadiomicsViT {__version__}</p>
</body></html>
"""


def _key_slices(prediction: Prediction) -> str:
    """The largest slice of each image, and the slices with the lowest and the highest probability."""
    if not prediction.lesions:
        return ""
    roles: dict[int, list[str]] = {}
    for image in np.unique(prediction.slice_images)[:3].tolist():
        roles[int(np.argmax(prediction.slice_pixels * (prediction.slice_images == image)))] = ["largest"]
    if np.ptp(probabilities := prediction.slice_probabilities) > 0:
        roles.setdefault(int(probabilities.argmin()), []).append("lowest")
        roles.setdefault(int(probabilities.argmax()), []).append("highest")
    figures = []
    for at, words in sorted(roles.items()):
        image, index = int(prediction.slice_images[at]), int(prediction.slice_indices[at])
        lesion = prediction.lesions[image]
        place = f"Image {image + 1}" if lesion.image.is_2d else f"Slice {index} ({', '.join(words)})"
        caption = escape(f"{place}: {percent(probabilities[at])}")
        figures.append(f"<figure>{slice_picture(lesion, index)}<figcaption>{caption}</figcaption></figure>")
    return f'<h2>Key slices</h2><div class="row">{"".join(figures)}</div>'


def _list(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
