"""A manifest as an SVG badge that asks no server for anything."""

from __future__ import annotations

from html import escape

from claude_canary.sharing.compat.manifests import Manifest

_COLOURS = {"pass": "#1a7f37", "fail": "#cf222e", "unsupported": "#6e7781"}
_CHARACTER = 6.4  # pixels
_MARGIN = 7


def render(manifest: Manifest) -> str:
    parts = (
        (f"Claude Code {manifest.release}", "#424a53"),
        (_message(manifest), _COLOURS[manifest.result]),
    )
    shapes = []
    left = 0
    for text, colour in parts:
        length = round(len(text) * _CHARACTER)
        shapes.append(
            f'<rect x="{left}" width="{length + 2 * _MARGIN}" height="20" fill="{colour}"/>'
        )
        shapes.append(
            f'<text x="{left + _MARGIN}" y="14" textLength="{length}" fill="#fff">{text}</text>'
        )
        left += length + 2 * _MARGIN
    claim = f"{manifest.title} on {manifest.platform}: {_message(manifest)}; evidence {manifest.evidence_hash}"
    title = escape("".join(filter(str.isprintable, claim)))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left}" height="20" role="img" '
        f'font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">\n<title>{title}</title>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def _message(manifest: Manifest) -> str:
    return f"{manifest.result}, {manifest.model} model"
