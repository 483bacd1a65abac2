"""`longgrain recolor`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from longgrain.cli import _options as shared
from longgrain.cli._output import atomic_file, check_output

FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".bmp": "BMP",
}


def recolor(
    source: Annotated[Path, Argument(metavar="SOURCE", help="The picture to recolour.")],
    palette: Annotated[Path, Argument(metavar="PALETTE", help="The picture whose colours to use.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help=f"The result: {' '.join(FORMATS)}")
    ],
    colors: Annotated[
        int, Option(metavar="N", min=8, help="The most colours of each picture to transport.")
    ] = 40_000,
    as_json: shared.Json = False,
    device: shared.Device = "cpu",
    threads: shared.Threads = None,
    tol: shared.Tol = None,
    max_iter: shared.MaxIter = None,
    time_limit: shared.TimeLimit = None,
) -> int:
    """Give one photograph the colours of another, changing each pixel as little as possible.

    \b
    Example:
      longgrain recolor noon.jpg sunset.jpg -o evening.png
    """
    from longgrain.cli._colours import colour_histogram, colour_map
    from longgrain.cli._images import as_rgba, open_image
    from longgrain.cli._ot_errors import in_terms_of_flags
    from longgrain.cli._ot_report import report_transport
    from longgrain.ot import solve_points

    check_output(output, FORMATS, (source, palette))
    original, model = open_image(source), open_image(palette)
    picture = as_rgba(original)
    own = colour_histogram(picture, colors, source)
    wanted = colour_histogram(as_rgba(model), colors, palette)
    options: dict[str, Any] = {"device": device, "threads": threads, "progress": True}
    options |= {"tol": tol, "max_iter": max_iter, "time_limit": time_limit}
    try:
        result = solve_points(own.colours, wanted.colours, own.shares, wanted.shares, **options)
    except ValueError as error:
        raise ValueError(in_terms_of_flags(str(error))) from None
    recoloured = picture.filter(colour_map(own, result.apply(wanted.colours)))
    kind = FORMATS[output.suffix.lower()]
    if kind in ("JPEG", "BMP") or picture.getchannel("A").getextrema() == (255, 255):
        recoloured = recoloured.convert("RGB")
    # The new pixel values are the palette's, so its colour profile is the one that fits them.
    profile = model.info.get("icc_profile") if model.mode.startswith("RGB") else None
    quality = {"quality": 95} if kind in ("JPEG", "WEBP") else {}
    with atomic_file(output) as file:
        recoloured.save(file, kind, icc_profile=profile, **quality)
    notes = [
        f"{source}: {len(own.shares):,} colours",
        f"{palette}: {len(wanted.shares):,} colours",
        f"{output}: the recoloured picture, {picture.width} x {picture.height}",
    ]
    return report_transport(result, notes, as_json)
